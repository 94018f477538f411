"""Extractive baselines: summaries made of the source's own words, with no training."""
