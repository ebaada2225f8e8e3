"""Data stored by earlier releases must open without loss.

The files in `fixtures` were written by those releases, with made-up pages and simulated readers. Never
regenerate or edit one: add another for a later release.
"""
