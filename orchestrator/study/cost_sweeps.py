"""Sweeps over settings that change what a training costs, and not what it learns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.config.study import Study
from orchestrator.stages.train import Train
from orchestrator.store.cache_store import Store

# Neither the results nor the measured cost of training depend on these.
_UNMEASURED = {"decode.batch_tokens": "decoding", "train.checkpoint_every": "saving checkpoints"}


def with_own_costs(trains: Sequence[Train], store: Store | None) -> list[Train]:
    """Give keys of their own to trainings that a study asks for in several layouts.

    One layout keeps the plain key, so that adding a point to the sweep trains only that point.
    """
    layouts = defaultdict[str, dict[str, Train]](dict)
    for train in trains:
        layouts[train.key][repr(train.cost_settings())] = train
    keeper = {key: _keeper(own, store) for key, own in layouts.items() if len(own) > 1}
    return [
        replace(train, compares_cost=True)
        if train.key in keeper and keeper[train.key] != repr(train.cost_settings())
        else train
        for train in trains
    ]


def unmeasured(study: Study) -> list[str]:
    swept = {".".join(key) for key in (*study.design.grid, *study.design.random)}
    return [
        f"The values of {key} share one trial: it changes no result, and {work} is not timed."
        for key, work in _UNMEASURED.items()
        if key in swept
    ]


def _keeper(layouts: dict[str, Train], store: Store | None) -> str | None:
    """Find the layout that the plain key's model was trained in, or else the first."""
    layout, train = next(iter(layouts.items()))
    if store and (record := train.record(store)):
        layout = repr(record.get("cost_settings"))
    if layout not in layouts:
        return None
    return None if store and replace(layouts[layout], compares_cost=True).done(store) else layout
