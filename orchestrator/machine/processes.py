"""Memory and start-up settings for bassline's own processes."""

import gc
import sys

# By default, a pool is kept small enough for each actor to have this many bytes of memory.
ACTOR_MEMORY = 2.5e9
# Environment variables that make glibc's malloc keep freed tensors in the process. Getting that
# memory from the kernel again takes a quarter of a training step on a CPU.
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
