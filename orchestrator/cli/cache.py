"""`cache`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from orchestrator.cli.options import AsJson, Storage
from orchestrator.errors import InputError


def cache(
    storage: Storage = "runs",
    prune: Annotated[bool, typer.Option("--prune", help="Delete what no experiment uses.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what the cache holds, and which experiments use it."""
    from orchestrator.cli.summaries import show_holdings
    from orchestrator.storage.store import Store
    from orchestrator.storage.usage import holdings

    store = Store(storage)
    if not store.exists("cache"):
        raise InputError(f"{store.shown('')} has no cache. Give the `storage` of an experiment.")
    found = holdings(store)
    pruned = [holding for holding in found if prune and not holding.used_by]
    kept = [holding for holding in found if holding.used_by or not prune]
    for holding in pruned:
        store.remove(holding.path)
    if as_json:
        print(json.dumps({"entries": [*map(asdict, kept)], "pruned": [*map(asdict, pruned)]}))
    else:
        show_holdings(kept, pruned)
