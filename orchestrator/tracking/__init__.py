"""Mirroring the store into MLflow."""
