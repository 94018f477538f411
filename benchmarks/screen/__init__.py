"""What it costs to tell a weak graph from noise, with and without a shared base."""
