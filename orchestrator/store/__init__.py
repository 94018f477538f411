"""Where results are kept, and the fingerprints under which they are found again."""
