"""This machine: its hardware, its GPUs and its processes."""
