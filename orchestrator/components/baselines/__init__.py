"""Extractive baselines, which need no training."""
