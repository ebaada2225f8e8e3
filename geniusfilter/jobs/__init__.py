"""A job queue stored in the database, run by Celery or by a scheduler embedded in `serve`."""
