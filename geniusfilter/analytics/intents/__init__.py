"""Cluster browsing sessions, from access logs or timed visits, by the visitor's intent."""
