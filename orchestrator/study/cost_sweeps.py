"""Plan sweeps over settings that change what a training costs, and not what it learns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.config.study import Study
from orchestrator.stages.train import Train
from orchestrator.store.cache_store import Store

# Neither the results nor the measured cost of training depend on these.
_UNMEASURED = {"decode.batch_tokens": "decoding", "train.checkpoint_every": "saving checkpoints"}


def with_cost_keys(trains: Sequence[Train], store: Store) -> list[Train]:
    """Give separate keys to trainings that differ only in their layout, such as their workers.

    One layout keeps the plain key, so that adding a point to the sweep trains only that point.
    """
    layouts = defaultdict[str, dict[str, Train]](dict)
    for train in trains:
        layouts[train.key][repr(train.cost_settings())] = train
    plain = {key: _plain_layout(group, store) for key, group in layouts.items() if len(group) > 1}
    return [
        replace(train, compares_cost=True)
        if train.key in plain and plain[train.key] != repr(train.cost_settings())
        else train
        for train in trains
    ]


def unmeasured_settings(study: Study) -> list[str]:
    swept = {".".join(key) for key in (*study.design.grid, *study.design.random)}
    return [
        f"The values of {key} share one trial: it changes no result, and {work} is not timed."
        for key, work in _UNMEASURED.items()
        if key in swept
    ]


def _plain_layout(layouts: dict[str, Train], store: Store) -> str | None:
    """Find the layout that the plain key's model was trained in, or else the first."""
    layout, train = next(iter(layouts.items()))
    if record := train.record(store):
        layout = repr(record.get("cost_settings"))
    if layout not in layouts:
        return None
    return None if replace(layouts[layout], compares_cost=True).done(store) else layout
