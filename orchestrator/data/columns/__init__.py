"""Choose the columns that hold the id, source and summaries, and extract their texts."""
