"""Read sources into pages, and record what happened to each URL or file."""
