"""Summarise new texts with a trained model's folder, without Ray or the store."""
