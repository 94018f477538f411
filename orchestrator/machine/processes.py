"""The memory of bassline's own processes, and settings that make them quicker."""

import gc
import sys

# Unless told otherwise, a pool is no larger than leaves each actor this much memory.
ACTOR_MEMORY = 2.5e9
# Keeps freed tensors in the process. Asking the kernel for them afresh is a quarter of a CPU step.
ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 31),
    "MALLOC_ARENA_MAX": "1",  # Ray trains in a thread, and a thread's own arena obeys neither
}


def reduce_gc() -> None:
    """Collect garbage seldom, or importing torch and transformers spends seconds on it."""
    gc.set_threshold(100_000, 20, 100)


def block_torch_import() -> None:
    """Block torch, which tokenizers and spaCy's small models spend seconds importing needlessly."""
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
