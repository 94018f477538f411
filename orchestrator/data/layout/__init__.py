"""Work out which files belong to which split, and which files are read together."""
