"""Memory and start-up settings for bassline's own processes."""

import gc
import sys
from functools import lru_cache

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


def freeze_imports() -> None:
    """Exempt what imports have made from garbage collection, which takes half a second over it.

    Call this between trials, when little else is alive: a frozen cycle is never freed.
    """
    _freeze(len(sys.modules))


@lru_cache(1)  # so only after new imports
def _freeze(_modules: int) -> None:
    gc.collect()
    gc.freeze()


def block_torch_import() -> None:
    """Block torch, which tokenizers and spaCy's small models spend seconds importing needlessly."""
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
