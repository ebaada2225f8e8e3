from django.urls import path

from geniusfilter.panel.views.access_logs import dwell_times, imports, intents

urlpatterns = [
    path("", imports.show_imports, name="logs"),
    path("upload/", imports.upload_logs, name="upload_logs"),
    path("now/", imports.start_log_import, name="import_logs"),
    path("<int:import_id>/remove/", imports.remove_import, name="remove_log_import"),
    path("settings/", imports.show_log_settings, name="log_settings"),
    path("times/", dwell_times.show_dwell_times, name="log_times"),
    path("times/<slug:chart>.svg", dwell_times.serve_chart, name="log_chart"),
    path("intents/", intents.show_intents, name="intents"),
    path("intents/find/", intents.start_intent_analysis, name="find_intents"),
    path("intents/<slug:source>/report.html", intents.download_report, name="intents_report"),
    path("intents/<slug:source>/<slug:name>.svg", intents.serve_chart, name="intents_chart"),
]
