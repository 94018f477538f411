"""Upgrade what earlier releases stored. No other package knows of them."""
