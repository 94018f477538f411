"""An experiment file, read, checked and expanded into one experiment per cell and seed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unicodedata import normalize

from orchestrator.config.conflicts import check_conflicts
from orchestrator.config.paths import anchor_paths, anchored, change_paths
from orchestrator.config.reading import COMMAND_LINE, read_file, read_override
from orchestrator.config.secrets import each_text, without_credentials
from orchestrator.config.setting import Setting
from orchestrator.config.shown import shown
from orchestrator.config.sweep import LOOKS, MAX_TRIALS, Cell, Design, separate
from orchestrator.config.typed import ResolvedConfig, configure
from orchestrator.errors import InputError

_FOLDER_NAME = re.compile(r"\w[\w .,=+()-]{0,99}")
RESERVED_NAMES = ("cache", "mlflow.db", "mlflow.lock", "mlflow-artifacts")


@dataclass(frozen=True)
class Study:
    shared: ResolvedConfig
    design: Design
    runs: list[tuple[Cell, ResolvedConfig]]

    def written(self) -> dict[str, Any]:
        """Spell out the whole experiment with its defaults, as a file that can be run again."""
        document = shown(self.shared)
        document["sweep"] |= self.design.written()
        if space := self.design.space and self.design.space.written():
            document["sweep"]["tune"]["space"] = space["grid"] | space["random"]
        return each_text(document, without_credentials)

    def paths(self) -> set[str]:
        """Collect the paths of all inputs, and the names that stand in place of some."""
        found: set[str] = set()

        def note(path: str) -> str:
            found.add(path)
            return path

        self.change_paths(note)
        return found

    def change_paths(self, change: Callable[[str], str]) -> None:
        for run in self.shared, *(run for _, run in self.runs):
            change_paths(run.experiment, lambda path, _: change(path))
        self.design.change_paths(lambda path, _: change(path))


def load_study(path: Path, overrides: Sequence[str] = ()) -> Study:
    settings = read_file(path.expanduser())
    settings += [setting for override in overrides for setting in read_override(override)]
    common, design = separate(settings)

    def configured(own: list[Setting]) -> ResolvedConfig:
        result = configure([*common, *own], str(path))
        anchor_paths(result)
        return result

    shared = configured([])
    _check_shared(shared, design)
    sweep = shared.experiment.sweep
    origin = Setting(("seed",), None, shared.origin("sweep.seeds"), Path())
    first = shared.experiment.seed
    numbers = range(first, first + LOOKS[-1]) if design.auto_seeds else dict.fromkeys(sweep.seeds)
    seeds = [[replace(origin, value=str(seed))] for seed in numbers] or [[]]
    if (size := design.size(sweep.samples) * len(seeds)) > MAX_TRIALS:
        raise InputError(
            f"{path}: the sweep has {size:,} trials; the limit is {MAX_TRIALS:,}. Split it."
        )

    runs = []
    variants = design.variants or {shared.experiment.model.kind.rpartition(":")[2]: []}
    for variant, own in variants.items():
        for point in design.points(sweep.samples, shared.experiment.seed):
            cell = Cell(variant, _values(configured(point), point))
            for seed in seeds:
                run = configured([*point, *own, *seed])
                check_conflicts(run)
                runs.append((cell, run))
    # The stored copy of the file lies elsewhere. A split's path in it may go on following a root.
    rooted = any(run.experiment.data.root for _, run in runs)
    design.change_paths(
        lambda path, own: (
            path
            if rooted and own.key[-1] in ("path", "references") and own.origin != COMMAND_LINE
            else anchored(path, own.key, own, None)
        )
    )
    return Study(shared, design, runs)


def check_name(name: str) -> None:
    if not _FOLDER_NAME.fullmatch(normalize("NFC", name)) or name.lower() in RESERVED_NAMES:
        raise InputError(
            f"{name!r} cannot name a folder of results. Choose another name, of letters, digits, "
            "spaces, dots and dashes."
        )


def _values(configured: ResolvedConfig, point: list[Setting]) -> dict[str, Any]:
    values, document = {}, shown(configured)
    for setting in point:
        value: Any = document
        for name in setting.key:
            value = value[name]
        values[setting.name] = ", ".join(map(str, value)) if isinstance(value, list) else value
    return values


def _check_shared(shared: ResolvedConfig, design: Design) -> None:
    experiment, evaluate = shared.experiment, shared.experiment.evaluate
    folders = [("name", experiment.name)]
    folders += [("data.tests", name) for name in experiment.data.tests]
    folders += [("evaluate.predictions", name) for name in evaluate.predictions]
    folders += [("evaluate.systems", name) for name in evaluate.systems]
    for key, name in folders:
        with shared.error_context(key):
            check_name(name)
    if len({name.casefold() for name in experiment.data.tests}) < len(experiment.data.tests):
        raise InputError(
            f"{shared.origin('data.tests')}: two of data.tests differ in letter case alone, so "
            "some disks would give them one folder. Rename one."
        )
    if "test" in experiment.data.tests:
        raise InputError(
            f"{shared.origin('data.tests.test')}: test is the name of data.test. Give this one of "
            "data.tests another."
        )

    variants = list(design.variants)
    # Without a sweep there is nothing to compare, so `sweep=null` need not withdraw the reference.
    if design.variants and evaluate.reference not in (None, *variants):
        raise InputError(
            f"{shared.origin('evaluate.reference')}: evaluate.reference is {evaluate.reference}, "
            f"but the variants are {', '.join(variants)}."
        )
    if design.auto_seeds and experiment.sweep.early_stopping != "none":
        raise InputError(
            f"{shared.origin('sweep.early_stopping')}: sweep.seeds: auto needs every trial's "
            "scores, so it cannot go with sweep.early_stopping. Use sweep.tune."
        )
    if experiment.resources.scatter != "torch" and not find_spec(experiment.resources.scatter):
        raise InputError(
            f"{shared.origin('resources.scatter')}: torch-scatter is not installed. Install it "
            "with `pip install --no-build-isolation torch-scatter`, or remove resources.scatter."
        )
