"""Metrics, extractive baselines and the files that they score."""
