"""Beam search, and what the decoder attended to."""
