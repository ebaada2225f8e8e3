"""Identifies the language of a page, and the pages that translate each other."""
