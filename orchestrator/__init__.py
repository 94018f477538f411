"""Experiments from one YAML file: configuration, stages, store, scores and reports."""
