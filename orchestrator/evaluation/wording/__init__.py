"""The verdict in words: its explanation, the next step, and the cautions beside it."""
