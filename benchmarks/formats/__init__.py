"""Benchmarks of the document parsers: words recovered, speed against markitdown, and hostile files."""
