"""Document parsers: bytes to text and links. They do not import Django, so parser processes start quickly."""
