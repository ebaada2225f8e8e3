"""Store ingested content as pages, and keep page identity across edits, moves, duplicates and outages."""
