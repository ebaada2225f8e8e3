"""The web crawler: a database-backed frontier, an asynchronous fetcher and a response handler."""
