"""The training loop, the trainer, its optimiser and the learning-rate schedule."""
