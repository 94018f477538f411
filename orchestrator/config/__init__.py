"""Experiment files to typed, checked settings, one set for each cell of the sweep."""
