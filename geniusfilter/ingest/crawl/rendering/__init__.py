"""Renders JavaScript sites in a Chromium that has no network access of its own."""
