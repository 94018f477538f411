"""Tokenise text, and collate examples and their graphs into batches."""
