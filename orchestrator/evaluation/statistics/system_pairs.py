"""Choose which systems are compared with which, and find what confounds each pair."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

from orchestrator.config.schema import Experiment
from orchestrator.config.shown import flattened
from orchestrator.data.given_graphs import DEFAULT_COLUMN
from orchestrator.evaluation.labels import LABELS, needs_control
from orchestrator.evaluation.losses import mean_loss
from orchestrator.evaluation.results.points import shared
from orchestrator.evaluation.results.schema import Kind, Part, Results
from orchestrator.evaluation.trial_groups import (
    Group,
    by_seed,
    cells,
    is_training_key,
    question,
    spoiled_part,
)

# By a rival's role, the settings in which it is meant to differ from the graph model.
_MEANT = {"no-graph": ("model.kind",), "control": ("graph.nodes", "graph.edges")}
# Settings that bear on every model, and that a trial's parameters leave out until they are set.
_UNSET: dict[str, Any] = {
    key: None
    for key, value in flattened(asdict(Experiment())).items()
    if value is None
    and key.startswith(("data.", "model.", "train."))
    and not key.startswith("train.new.")
    and not key.endswith(("columns.graph", "batch_tokens", "linearizer"))
} | dict.fromkeys(("graph.attributes", "model.freeze", "sweep.base"))


@dataclass(frozen=True)
class Pair:
    """Two systems to compare. `Comparison` describes the fields that the two classes share."""

    kind: Kind
    group: Group
    against: str
    against_role: str
    runs: tuple[tuple[str, str], ...]  # for each seed, the names that the two sides score under
    against_point: dict[str, Any]
    passed_over: bool = False
    confounds: tuple[str, ...] = ()
    shares_tokens: bool = False  # both have one backbone, so that per-token metrics compare
    spoiled: Part | None = None


def pairs(results: Results) -> list[Pair]:
    """Pair every variant with the reference and the baselines, and graphs with controls.

    Pairs of the same trials at several points are merged, so that they are corrected for once.
    """
    merged: dict[tuple[Any, ...], Pair] = {}
    for pair in _Pairing(results).all():
        key = pair.kind, pair.group.variant, pair.against, pair.runs
        earlier = merged.get(key, pair)
        point = shared(earlier.group.point, pair.group.point)
        against_point = shared(earlier.against_point, pair.against_point)
        merged[key] = replace(
            pair,
            group=replace(pair.group, point=point),
            against_point=against_point,
            passed_over=earlier.passed_over and pair.passed_over,
        )
    return list(merged.values())


class _Pairing:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.groups, self.positives = cells(results), cells(results, positive=True)
        # By the identity of each group that validation could choose, whether it did.
        self.is_best: dict[int, bool] = {}
        rivals = defaultdict[tuple[str, str], list[Group]](list)
        for group in *self.groups, *self.positives:
            rivals[group.variant, repr(question(group.point))].append(group)
        for groups in rivals.values():
            losses = [mean_loss(group.trials) for group in groups]
            if measured := [loss for loss in losses if loss is not None]:
                best = groups[losses.index(min(measured))]
                self.is_best |= {id(group): group is best for group in groups}

    def all(self) -> Iterator[Pair]:
        reference = self.results.reference
        yield from self._method_against_no_graph() if reference else ()
        for group in self.groups:
            yield from self._rivals(group)
        roles = ["no-graph", "control"][: 1 + needs_control(self.results.primary_metric)]
        for group, role in product(self.positives, roles):
            rivals = [other for other in self.groups if other.role == role]
            rivals.sort(key=lambda other: spoiled_part(other.trials[0]) != "nodes")
            candidates = [
                pair for other in rivals for pair in self._paired("positive", group, other)
            ]
            nearest = min(candidates, key=lambda pair: len(pair.confounds), default=None)
            yield from (pair for pair in candidates if nearest and pair.against == nearest.against)
        # The oracle reads the references: it is a ceiling, not a rival.
        for group, name in product(self.groups, self.results.baselines):
            if name != "oracle":
                runs, is_best = tuple((n, name) for n in group.names), self.is_best.get(id(group))
                yield Pair("baseline", group, name, "baseline", runs, group.point, is_best is False)

    def _rivals(self, group: Group) -> Iterator[Pair]:
        """Pair a group with the reference, and a graph with its own controls or else with all."""
        reference, rivals = self.results.reference, list[Pair]()
        for other in self.groups:
            # A reference that is a graph meets each control as the reference.
            is_control = (group.role, other.role) == ("graph", "control")
            if other.variant == reference:
                rivals += self._paired("reference", group, other)
            elif is_control and group.variant != reference:
                rivals += self._paired("control", group, other)
        has_its_own = any(pair.kind == "control" and not pair.confounds for pair in rivals)
        return (p for p in rivals if not (has_its_own and p.kind == "control" and p.confounds))

    def _method_against_no_graph(self) -> Iterator[Pair]:
        """Give the first graph model its fair rival, unless the reference is one of the two."""
        graphs = [group for group in self.groups if group.role == "graph"]
        plain = [group for group in self.groups if group.role == "no-graph"]
        fair = [
            pair
            for group, other in product(graphs, plain)
            if group.variant == graphs[0].variant
            for pair in self._paired("no-graph", group, other)
            if not pair.confounds
        ]
        if not any(self.results.reference in (pair.group.variant, pair.against) for pair in fair):
            yield from (pair for pair in fair if pair.against == fair[0].against)

    def _paired(self, kind: Kind, group: Group, other: Group) -> Iterator[Pair]:
        """Pair two groups if they share a point, or if each is its arm's best for one question."""
        chosen = [self.is_best.get(id(side)) for side in (group, other)]
        if group.point != other.point and not (
            all(chosen) and question(group.point) == question(other.point)
        ):
            return
        runs = tuple(
            (trial.name, rival.name) for trial, rival in by_seed(group.trials, other.trials)
        )
        if any(name != against for name, against in runs):
            backbones = {side.trials[0].params.get("model.backbone") for side in (group, other)}
            yield Pair(
                kind,
                group,
                other.variant,
                other.role,
                runs,
                against_point=other.point,
                passed_over=False in chosen,
                confounds=self._confounds(group, other),
                shares_tokens=len(backbones) == 1,
                spoiled=spoiled_part(other.trials[0]) or spoiled_part(group.trials[0]),
            )

    def _confounds(self, group: Group, other: Group) -> tuple[str, ...]:
        """List the settings in which a graph model and its rival differ, beside the graph."""
        rivals, best = {group.role, other.role} - {"graph", "positive"}, self.results.best
        if len(rivals) != 1 or group.role == other.role:
            return ()
        params, other_params = (_UNSET | side.trials[0].params for side in (group, other))
        if {group.role, other.role} == {"graph", "control"}:  # so both have every graph setting
            of_graph = (key for key in (*params, *other_params) if key.startswith("graph."))
            unset = dict.fromkeys([*of_graph, "model.linearizer"]) | {
                "data.columns.graph": DEFAULT_COLUMN
            }
            params, other_params = unset | params, unset | other_params
        differing = (key for key, value in params.items() if other_params.get(key, value) != value)
        # Each arm had the same search, or the same grid, so what that chose is part of the method.
        tuned = best.get(group.variant, {}).keys() & best.get(other.variant, {})
        swept = shared(group.point, params).keys() & shared(other.point, other_params)
        meant = *LABELS, *_MEANT[rivals.pop()], *tuned, *filter(is_training_key, swept)
        # The base itself was not trained further, and only a control is meant to share the graph.
        has_base = group.trials[0].is_base or other.trials[0].is_base
        return tuple(
            key
            for key in differing
            if key not in meant
            and not (has_base and is_training_key(key))
            and not (key.startswith("graph.") and {group.role, other.role} != {"graph", "control"})
        )
