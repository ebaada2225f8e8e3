"""Operating an install: setup, configuration, backups, health checks and metrics."""
