"""`bassline cache`: list and prune a storage's cache."""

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
    from orchestrator.store.history import history_of, history_summary
    from orchestrator.store.usage import cache_entries, experiments

    store = Store(storage)
    entries = cache_entries(store)
    history = [
        history_summary(store, folder)
        for name in experiments(store)
        for folder in history_of(store, name)
    ]
    if not entries and not history and (store.files("cache") or not store.exists("cache")):
        raise InputError(
            f"{store.shown('')} has no cache of bassline's. Give the `storage` of an experiment."
        )
    pruned = [entry for entry in entries if prune and not entry.used_by]
    kept = [entry for entry in entries if entry.used_by or not prune]
    for entry in pruned:
        entry.delete(store)
    if as_json:
        listing = {
            "entries": [entry.to_json() for entry in kept],
            "pruned": [entry.to_json() for entry in pruned],
            "history": history,
        }
        print(json.dumps(listing))
        return
    show_cache(kept, pruned)
    if history:
        show_history(history)
