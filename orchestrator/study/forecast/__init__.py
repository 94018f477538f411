"""Forecast the time, memory and disk of the work that a plan has left."""
