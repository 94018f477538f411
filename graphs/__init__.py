"""Text to annotations to graphs."""
