"""Print the results of `run`, the forecast of `plan` and the tables of `cache` for a person."""

import shlex
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from statistics import fmean
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from orchestrator.errors import InputError, StageError
from orchestrator.evaluation.labels import (
    digits,
    duration,
    listing,
    metric_name,
    printable,
    score_columns,
)
from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.results.schema import Results
from orchestrator.evaluation.trial_groups import on_test_set, systems
from orchestrator.evaluation.wording.cautions import choices, failures, warnings
from orchestrator.evaluation.wording.verdict import headline
from orchestrator.machine.gpus import CPU
from orchestrator.machine.hardware import Machine
from orchestrator.ray.cluster import is_local
from orchestrator.store.usage import CacheEntry

if TYPE_CHECKING:
    from orchestrator.study.forecast.summary import Forecast

_SAMPLE_CHARACTERS = 300


def show_results(results: Results, folder: RunFolder) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    show_scores(results)
    if texts := _first_sample(results, folder):
        sample = Table.grid(Column(style="dim"), Column(), padding=(0, 2))
        for label, text in texts.items():
            sample.add_row(label, printable(text, _SAMPLE_CHARACTERS))
        console.print(sample, "")

    show_verdict(results)
    console.print(f"\nResults    {folder.store.shown(folder.name)}", soft_wrap=True)
    console.print(f"Dashboard  bassline ui {shlex.quote(folder.store.shown(''))}", soft_wrap=True)
    console.print(f"Report     {folder.store.shown(f'{folder.name}/report.html')}", soft_wrap=True)


def _first_sample(results: Results, folder: RunFolder) -> dict[str, str]:
    """Give the first test example with some summaries, unless another run has replaced them."""
    with suppress(InputError, StageError, OSError):
        decoded = [system for system in systems(results) if system.values("summary_words")]
        example, shown = next(folder.examples()), decoded[:3]
        texts = {"source": " ".join(example.documents), "reference": "".join(example.summaries[:1])}
        texts |= {system.label: next(folder.summaries(system.names[0])) for system in shown}
        stored, expected = (
            [(trial.name, repr(trial.metrics)) for trial in version.trials]
            for version in (folder.results(), results)
        )
        return texts if shown and stored == expected else {}
    return {}


def show_scores(results: Results) -> None:
    # A table that is wider than the terminal runs over, since its names would be squeezed away.
    wide = Console(markup=False, highlight=False, emoji=False, width=500)
    wide.print(_scores("test", results))
    for name in sorted(results.signatures.keys() - {"test"}):
        wide.print(_scores(name, on_test_set(results, name)))


def show_verdict(results: Results) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for sentence in choices(results):
        console.print(sentence, soft_wrap=True)
    errors = [f"{names}: {error}" for names, error in failures(results)]
    for note in *errors, *warnings(results), *(caution.text for caution in results.cautions):
        console.print(note, style="yellow", soft_wrap=True)
    console.print(headline(results).text, style="bold")


def _scores(test_set: str, results: Results) -> Table:
    """Give each system's mean over its seeds."""
    rows = {
        f"{group.label} ({len(group.trials)} seeds)" if len(group.trials) > 1 else group.label: {
            name: fmean(group.values(name)) for name in group.trials[0].metrics
        }
        for group in systems(results)
    } | results.baselines
    metrics = [name for name in score_columns(results) if any(name in row for row in rows.values())]
    columns = [Column(metric_name(name), justify="right", no_wrap=True) for name in metrics]
    table = Table(Column(test_set, overflow="fold"), *columns, box=box.SIMPLE_HEAD)
    for system, means in rows.items():
        cells = [f"{means[name]:.{digits(name)}f}" if name in means else "" for name in metrics]
        table.add_row(system, *cells)
    return table


def show_forecast(forecast: "Forecast") -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    trials = Table(Column("Trial", overflow="fold"), "State", box=box.SIMPLE_HEAD)
    for trial in forecast["trials"]:
        state = "cached" if trial["cached"] else "trained" if trial["trained"] else "to do"
        trials.add_row(trial["name"], state)
    stages = Table("Stage", "Cached", "Ran on", "Will run on", "Needs", box=box.SIMPLE_HEAD)
    stored, left = forecast["devices"]["stored"], forecast["devices"]["left"]
    for phase, counts in forecast["stages"].items():
        cached = f"{counts['cached']} of {counts['total']}"
        ran_on = ", ".join(stored.get(phase, ()))
        will_run_on = ", ".join(sorted({_device(name) for name in left.get(phase, ())}))
        stages.add_row(phase, cached, ran_on, will_run_on, _need(phase, forecast["resources"]))
    console.print(trials, stages)
    if is_local() and not Machine.here().gpus and any("GPU" in names for names in left.values()):
        console.print("It asks for GPUs, and this machine has none.", style="yellow")
    console.print(f"Storage: {forecast['storage']}", soft_wrap=True)
    for warning in forecast["warnings"]:
        console.print(f"warning: {printable(warning)}", style="yellow", soft_wrap=True)
    unread = defaultdict[str, list[str]](list)
    for variant, names in forecast["unread_attributes"].items():
        unread[listing(names, len(names))].append(variant)
    for attributes, readers in unread.items():
        text = f"The graphs of {listing(readers)} hold {attributes}, which the model does not read"
        console.print(printable(f"{text}: see graph.attributes."), soft_wrap=True)
    for search in forecast["searches"]:
        variants, remaining = listing(search["variants"]), search["trials"] - search["ended"]
        console.print(f"Tuning {variants}: {remaining} of {search['trials']} candidates to train.")
    if (estimate := forecast["estimate"])["seconds"]:
        console.print(
            f"What is left takes about {duration(estimate['seconds'])} on this machine, "
            f"{estimate['memory_gb']:.1f} GB of memory and {estimate['disk_gb']:.2f} GB of disk "
            f"({estimate['peak_disk_gb']:.2f} while it runs). That rests on "
            f"{'; '.join(estimate['basis'])}. Downloads are not counted."
        )
    if most := forecast["auto_seeds"]:
        console.print(
            "Those are the trials that run next. If the comparison stays open, seeds are "
            f"added: {most['trials']} more trials at most, or {duration(most['seconds'])} and "
            f"{most['disk_gb']:.1f} GB for all that is left."
        )


def _device(planned: str) -> str:
    if planned != "auto":
        return planned
    return "GPU, if any" if not is_local() else "GPU" if Machine.here().gpus else CPU


def _need(phase: str, resources: dict[str, Any]) -> str:
    need = resources.get(phase, {})
    units = {"cpus": "CPU", "gpus": "GPU", "memory_gb": "GB"}
    sizes = [f"{need[key]:g} {unit}" for key, unit in units.items() if need.get(key) is not None]
    size = ", ".join(sizes)
    unsized = "a GPU or a share of the cores" if phase in ("train", "decode") else "1 CPU"
    count = need.get("actors") or "as many as fit"
    if phase == "train":
        count = f"{need['workers']} per trial" if need["workers"] else "one per GPU"
    return f"{'workers' if phase == 'train' else 'actors'}: {count}, each {size or unsized}"


def show_cache(kept: list[CacheEntry], pruned: list[CacheEntry]) -> None:
    console, groups = Console(markup=False, highlight=False, emoji=False), defaultdict(list)
    for cached in kept:
        groups[cached.product, ", ".join(cached.used_by)].append(cached.bytes)
    figures = (Column(name, justify="right") for name in ("Entries", "Size"))
    table = Table("Holds", *figures, "Used by", box=box.SIMPLE_HEAD)
    for (product, users), sizes in sorted(groups.items()):
        table.add_row(product, str(len(sizes)), decimal(sum(sizes)), users or "nothing")
    console.print(table)
    if pruned:
        console.print(f"Deleted {decimal(sum(cached.bytes for cached in pruned))}.")
    elif unused := [cached.bytes for cached in kept if not cached.used_by]:
        console.print(f"No experiment uses {decimal(sum(unused))}. --prune deletes it.")


def show_history(history: list[dict[str, Any]]) -> None:
    figures = (Column(name, justify="right") for name in ("Models", "Size"))
    table = Table(Column("History", overflow="fold"), "Moved", *figures, box=box.SIMPLE_HEAD)
    for folder in history:
        moved = f"{datetime.fromisoformat(folder['moved']).astimezone():%Y-%m-%d %H:%M}"
        table.add_row(folder["path"], moved, str(folder["models"]), decimal(folder["bytes"]))
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(table, "History is never pruned. Delete the folders that you no longer need.")
