"""Static embedding models: choosing, downloading and running them. Nothing here imports a Django model."""
