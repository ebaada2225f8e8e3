from geniusfilter.ingest.models.entries import (
    Boilerplate,
    HostLease,
    PageContent,
    PendingUpdate,
    RetiredText,
    SourceEntry,
    SourceFile,
)
from geniusfilter.ingest.models.inspection import RemovedSource, RobotsFile
from geniusfilter.ingest.models.sources import Source, Upload, validate_headers

__all__ = [
    "Boilerplate",
    "HostLease",
    "PageContent",
    "PendingUpdate",
    "RemovedSource",
    "RetiredText",
    "RobotsFile",
    "Source",
    "SourceEntry",
    "SourceFile",
    "Upload",
    "validate_headers",
]
