"""Create, change and remove sources, and read those that need no crawl."""
