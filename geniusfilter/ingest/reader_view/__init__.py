"""Converts a stored page to the sanitized HTML that the reader view displays."""
