"""Collect a study's results from the stages' stored outputs."""
