"""Converts Microsoft Office, OpenDocument, RTF and EPUB files to HTML.

anydoc reads the body of a document. One module for each family of formats adds what anydoc leaves out:
metadata, slide boundaries, headers, footers, comments and form values.
"""
