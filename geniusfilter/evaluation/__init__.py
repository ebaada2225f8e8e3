"""Evaluates the presets on a labeled corpus, and the installed site's ranking on judged queries."""
