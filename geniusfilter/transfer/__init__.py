"""Import visits from files, and export pages, topics and visits."""
