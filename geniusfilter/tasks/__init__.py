"""Background tasks. Importing this package registers them; `jobs.registry.get_tasks` does so.

The scheduler and the web workers load this package, so each task imports its implementation lazily.
"""

from geniusfilter.tasks import analytics, sources, topics

__all__ = ["analytics", "sources", "topics"]
