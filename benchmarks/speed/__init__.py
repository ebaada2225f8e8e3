"""Times every command, view and job, at two corpus sizes and on both databases, against a baseline."""
