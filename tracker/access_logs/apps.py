from django.apps import AppConfig


class AccessLogsConfig(AppConfig):
    name = "tracker.access_logs"
    # Stored in table names, content types and migration records.
    label = "logs"
