"""Detect bots by their User-Agent header.

The log parser's worker processes import this module without setting up Django, so it imports no models.
"""

from functools import lru_cache

from crawlerdetect import CrawlerDetect

# Callers truncate to this length, which bounds the cache's memory and the matching time.
MAX_USER_AGENT_LENGTH = 500


@lru_cache(maxsize=4096)
def is_bot(user_agent: str) -> bool:
    return CrawlerDetect().is_crawler(user_agent)
