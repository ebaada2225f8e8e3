"""CSV downloads. Visits are excluded, because no download may describe a person."""

from django.http import Http404, HttpRequest, HttpResponse

from geniusfilter.panel.views.base import require_panel_access
from geniusfilter.transfer import exports
from geniusfilter.utils.csv_io import write_csv
from tracker import rollup, statistics


def _export_failed_searches() -> exports.ExportTable:
    rollup.process_one_batch()
    columns = ("query", "searches", "no_results", "no_clicks", "abandoned")
    return exports.ExportTable(columns, statistics.get_failed_searches().values(*columns).iterator())


EXPORTERS = {
    "pages": exports.export_pages,
    "topics": exports.export_topics,
    "failed-searches": _export_failed_searches,
}


@require_panel_access()
def download_table(request: HttpRequest, name: str) -> HttpResponse:
    if name not in EXPORTERS:
        raise Http404(f"Unknown table {name!r}.")
    table = EXPORTERS[name]()
    # Without the byte order mark, Excel does not read the file as UTF-8.
    response = HttpResponse("\ufeff", content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="{name}.csv"'
    write_csv(response, table.columns, ([row[column] for column in table.columns] for row in table.rows))
    return response
