"""A sample collection generated from installed libraries, with simulated visitors."""
