"""The local machine: its hardware, its GPUs, process settings and background timers."""
