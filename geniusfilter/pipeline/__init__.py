"""Passes pages and feedback to the clustering algorithms, and publishes the results.

`topic_build`, `topic_edits` and `refinement` load SciPy, so import them only where they run.
"""
