"""`cache`."""

import json
from typing import Annotated

import typer

from orchestrator.cli.options import AsJson, Storage
from orchestrator.errors import InputError


def cache(
    storage: Storage = "runs",
    prune: Annotated[bool, typer.Option("--prune", help="Delete what no experiment uses.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what the cache and history hold, and which experiments use it."""
    from orchestrator.cli.summaries import show_cache, show_history
    from orchestrator.store.cache_store import Store
    from orchestrator.store.history import described, history_of
    from orchestrator.store.usage import cache_entries, experiments

    store = Store(storage)
    found = cache_entries(store)
    history = [
        described(store, folder)
        for name in experiments(store)
        for folder in history_of(store, name)
    ]
    if not found and not history and (store.files("cache") or not store.exists("cache")):
        raise InputError(
            f"{store.shown('')} has no cache of bassline's. Give the `storage` of an experiment."
        )
    pruned = [cached for cached in found if prune and not cached.used_by]
    kept = [cached for cached in found if cached.used_by or not prune]
    for cached in pruned:
        cached.delete(store)
    if as_json:
        entries = {"entries": [h.to_json() for h in kept], "pruned": [h.to_json() for h in pruned]}
        print(json.dumps(entries | {"history": history}))
        return
    show_cache(kept, pruned)
    if history:
        show_history(history)
