"""Text extraction and page rendering for PDF files, with PDFium."""
