"""From text and graphs to batches."""
