"""Carrying a plan out: running its stages, and publishing and tracking what they find."""
