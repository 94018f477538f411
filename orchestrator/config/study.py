"""Load an experiment file, check it, and expand it into one config per cell and seed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unicodedata import normalize

from orchestrator.config.conflicts import check_conflicts
from orchestrator.config.implied import (
    check_margin_scale,
    implied_by_primary_metric,
    with_implied_schedule,
)
from orchestrator.config.paths import absolute_path, change_paths, make_paths_absolute
from orchestrator.config.reading import COMMAND_LINE, read_override
from orchestrator.config.secrets import map_strings, without_credentials
from orchestrator.config.setting import Setting
from orchestrator.config.shared_base import base_settings, check_starts_from, inherited_settings
from orchestrator.config.shown import shown
from orchestrator.config.sweep import AUTO_SEED_COUNTS, MAX_TRIALS, Cell, Design, split_sweep
from orchestrator.config.typed import ResolvedConfig, configure
from orchestrator.errors import InputError

_FOLDER_NAME = re.compile(r"\w[\w .,=+()-]{0,99}")
RESERVED_NAMES = ("cache", "mlflow.db", "mlflow.lock", "mlflow-artifacts")


@dataclass(frozen=True)
class Study:
    """Everything that one experiment file asks for."""

    shared: ResolvedConfig  # the settings outside the sweep
    design: Design
    runs: list[tuple[Cell, ResolvedConfig]]  # one for each cell and seed
    base: ResolvedConfig | None = None  # of sweep.base

    @property
    def configs(self) -> list[ResolvedConfig]:
        """List the config of every model that it trains."""
        return [*filter(None, [self.base]), *(run for _, run in self.runs)]

    def written(self) -> dict[str, Any]:
        """Spell out the whole experiment with its defaults, as a file that can be run again."""
        document = shown(self.shared)
        document["sweep"] |= self.design.to_document()
        if self.design.space:
            space = self.design.space.to_document()
            document["sweep"]["tune"]["space"] = space["grid"] | space["random"]
        return map_strings(document, without_credentials)

    def paths(self) -> set[str]:
        """Collect the paths of all inputs, and the model names given in place of paths."""
        paths: set[str] = set()

        def collect(path: str) -> str:
            paths.add(path)
            return path

        self.change_paths(collect)
        return paths

    def change_paths(self, change: Callable[[str], str]) -> None:
        """Replace each input path with `change(path)`, in place."""
        for run in self.shared, *self.configs:
            change_paths(run.experiment, lambda path, _: change(path))
        self.design.change_paths(lambda path, _: change(path))


def expand_study(path: Path, settings: list[Setting], overrides: Sequence[str]) -> Study:
    """Expand a file's settings, and `key=value` overrides, into one run for each cell and seed."""
    settings = settings + [setting for text in overrides for setting in read_override(text)]
    shared_settings, design = split_sweep(with_implied_schedule(settings))

    def resolve(trial_settings: list[Setting]) -> ResolvedConfig:
        config = configure([*shared_settings, *trial_settings], str(path))
        make_paths_absolute(config)
        return config

    check_margin_scale(shared_settings)
    shared_settings += implied_by_primary_metric(resolve([]))
    shared, base, inherited = resolve([]), None, inherited_settings(design.base or [])
    if design.base is not None:
        check_conflicts(base := resolve(base_settings(design.base, str(path))))
    _check_shared(shared, design)
    samples, seeds = shared.experiment.sweep.samples, _seed_settings(shared, design)
    if (size := design.size(samples) * len(seeds)) > MAX_TRIALS:
        raise InputError(
            f"{path}: the sweep has {size:,} trials; the limit is {MAX_TRIALS:,}. Split it."
        )

    runs = []
    model_name = shared.experiment.model.kind.rpartition(":")[2]
    variants = design.variants or {model_name: []}
    for variant, variant_settings in variants.items():
        for point in design.points(samples, shared.experiment.seed):
            cell = Cell(variant, _point_values(resolve(point), point))
            for seed in seeds:
                run = resolve([*inherited, *point, *variant_settings, *seed])
                check_conflicts(run)
                if base:
                    check_starts_from(run, base)
                runs.append((cell, run))
    _check_auto_steps([run for _, run in runs], design)
    _make_swept_paths_absolute(design, has_root=any(run.experiment.data.root for _, run in runs))
    return Study(shared, design, runs, base)


def _check_auto_steps(runs: list[ResolvedConfig], design: Design) -> None:
    """Refuse whatever would let `train.steps: auto` train some arms for longer than others."""
    if not (auto := next((run for run in runs if run.has_auto_steps), None)):
        return
    tuned = {*design.space.grid, *design.space.random} if design.space else set()
    if (
        len({(run.has_auto_steps, run.experiment.train.max_steps) for run in runs}) > 1
        or tuned & {("train", name) for name in ("steps", "epochs", "max_steps")}
        or auto.experiment.sweep.early_stopping != "none"
    ):
        raise InputError(
            f"{auto.origin('train.steps')}: train.steps: auto trains all arms alike, so no "
            "variant, grid, search or early stopping may give some of them other steps."
        )


def _seed_settings(shared: ResolvedConfig, design: Design) -> list[list[Setting]]:
    """List the settings that select each seed. Without `sweep.seeds`, one run needs none."""
    experiment, origin = shared.experiment, shared.origin("sweep.seeds")
    if design.auto_seeds:
        seeds = list(range(experiment.seed, experiment.seed + AUTO_SEED_COUNTS[-1]))
    else:
        seeds = list(dict.fromkeys(experiment.sweep.seeds))
    if not seeds:
        return [[]]
    return [[Setting(("seed",), str(seed), origin, Path())] for seed in seeds]


def _make_swept_paths_absolute(design: Design, *, has_root: bool) -> None:
    """Make the sweep's paths absolute, since the stored copy of the file lies in another folder."""

    def absolute(path: str, setting: Setting) -> str:
        is_split = setting.key[-1] in ("path", "references")
        if has_root and is_split and setting.origin != COMMAND_LINE:
            return path  # it stays relative to data.root, which may be swept too
        return absolute_path(path, setting.key, setting, None)

    design.change_paths(absolute)


def check_name(name: str) -> None:
    """Reject a name that cannot be a folder in the storage."""
    if not _FOLDER_NAME.fullmatch(normalize("NFC", name)) or name.lower() in RESERVED_NAMES:
        raise InputError(
            f"{name!r} cannot name a folder of results. Choose another name, of letters, digits, "
            "spaces, dots and dashes."
        )


def _point_values(config: ResolvedConfig, point: list[Setting]) -> dict[str, Any]:
    """Get the typed value of each swept key, in a form that is safe to display."""
    values, document = {}, shown(config)
    for setting in point:
        value: Any = document
        for name in setting.key:
            value = value[name]
        values[setting.name] = (
            ", ".join(map(str, value or ["none"])) if isinstance(value, list) else value
        )
    return values


def _check_shared(shared: ResolvedConfig, design: Design) -> None:
    """Check the settings that no sweep can vary."""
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
    # Without a sweep there is nothing to compare, so `sweep=null` need not unset the reference.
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
