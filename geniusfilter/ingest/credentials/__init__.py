"""The credentials of sources: encryption at rest, and redaction from URLs and text."""
