"""Blind human ranking: sampling, sheets and ratings."""
