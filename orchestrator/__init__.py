"""Experiments from one YAML file. docs/python.md shows these names at work."""

from typing import TYPE_CHECKING, Any

from orchestrator.errors import InputError, StageError

if TYPE_CHECKING:
    from orchestrator.api import Summarizer, graph_of, load_results, run_experiment

__all__ = ["InputError", "StageError", "Summarizer", "graph_of", "load_results", "run_experiment"]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'orchestrator' has no attribute {name!r}")
    from orchestrator import api

    return getattr(api, name)
