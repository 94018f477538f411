"""Tables of what the trials read, and of what they cost."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.evaluation.labels import LENGTH, listing
from orchestrator.evaluation.losses import kept_loss
from orchestrator.evaluation.results.schema import Results, TrialResult
from orchestrator.reporting.table import Number, Row, Table, Value

_PROBES = {
    "loss_without_graph": "taken away",
    "loss_with_random_nodes": "random nodes",
    "loss_with_shuffled_edges": "shuffled edges",
}


@dataclass(frozen=True)
class Input:
    """One encoding of a split, and the variants that read it."""

    variants: list[str]
    length: int | None
    split: str
    counts: dict[str, int]

    def mean(self, name: str) -> float | None:
        return self.counts[name] / self.counts["examples"] if self.counts.get(name) else None

    def ratio(self, part: str, whole: str) -> float:
        return self.counts.get(part, 0) / max(self.counts.get(whole, 0), 1)


def inputs(results: Results) -> list[Input]:
    readers: dict[tuple, dict[str, None]] = defaultdict(dict)
    for trial in results.trials:
        for split, counts in trial.counts.items():
            if counts.get("examples"):
                key = trial.params.get(LENGTH), split.removeprefix("tests."), tuple(counts.items())
                readers[key] |= dict.fromkeys(cell.variant for cell in trial.cells)
    found = [
        Input(list(variants), length, split, dict(counts))
        for (length, split, counts), variants in readers.items()
    ]
    return sorted(found, key=lambda each: each.length or 0)


def graph_inputs(results: Results) -> list[Input]:
    """Pick the graphs of the training split, or of whichever split comes first."""
    found = [each for each in inputs(results) if each.mean("nodes")]
    splits = [each.split for each in found]
    return [each for each in found if each.split == ("train" if "train" in splits else splits[0])]


def graph_sizes(results: Results) -> Table:
    found = graph_inputs(results)
    rows = [
        {
            "Systems": listing(each.variants),
            "Length": Number.of(each.length),
            "Tokens": Number.of(each.mean("source_tokens")),
            "Nodes": Number.of(each.mean("nodes"), 1),
            "Edges": Number.of(each.mean("edges"), 1),
            "Sources cut (%)": Number(100 * each.ratio("truncated_sources", "examples"), 1),
        }
        for each in found
    ]
    note = (
        f"Means over the {found[0].split if found else ''} split, before graph augmentation. "
        "A longer input changes only the sources that are cut at this length."
    )
    return Table("graph-sizes", "Graph size", rows, note=note)


def frame_coverage(results: Results) -> Table:
    def cells(each: Input) -> dict[str, Value]:
        return {
            "Sentences": Number(each.counts["sentences"], 0),
            "With a frame (%)": Number(100 * each.ratio("framed_sentences", "sentences"), 1),
            "Frames per sentence": Number(each.ratio("frames", "sentences"), 2),
            "Tokens covered (%)": Number(100 * each.ratio("framed_tokens", "source_tokens"), 1),
        }

    framed = [each for each in inputs(results) if "framed_sentences" in each.counts]
    note = "A token is covered when it evokes a frame or fills one of a frame's elements."
    return Table("frame-coverage", "Frame coverage", *_by_reader(framed, cells), note=note)


def unknown_tokens(results: Results) -> Table:
    def cells(each: Input) -> dict[str, Value]:
        shares = {s: each.ratio(f"unknown_{s}_tokens", f"{s}_tokens") for s in ("source", "target")}
        return {f"{s.capitalize()} tokens (%)": Number(100 * own, 2) for s, own in shares.items()}

    counted = [each for each in inputs(results) if "target_tokens" in each.counts]
    note = "A model reads these as its unknown token, which is left out of its summaries."
    blocks = _by_reader(counted, cells)
    return Table("unknown-tokens", "What the vocabulary lacks", *blocks, note=note)


def _by_reader(found: list[Input], cells: Callable[[Input], Row]) -> list[list[Row]]:
    """Make a block of rows, one for each split, for the systems that read the same input."""
    blocks: dict[tuple[str, int | None], list[Row]] = defaultdict(list)
    for each in found:
        systems = listing(each.variants)
        place = {"Systems": systems, "Length": Number.of(each.length), "Split": each.split}
        blocks[systems, each.length].append({**place, **cells(each)})
    return list(blocks.values())


def costs(results: Results) -> Table:
    troubled = any(trial.status != "done" for trial in results.trials)
    rows = [
        {"Trial": trial.name, "Status": trial.status if troubled else None, **_cost(trial)}
        for trial in results.trials
    ]
    trained = any(trial.training for trial in results.trials)
    note = "Loss is per target token on the validation split, at the step whose weights were kept."
    stages = defaultdict[str, list[str]](list)
    for stage, devices in results.devices.items():
        stages[listing(devices)].append(stage)
    note += "".join(f" On {device}: {listing(names)}." for device, names in stages.items())
    return Table("trials", "Time and memory of training", rows if trained else [], note=note)


def _cost(trial: TrialResult) -> dict[str, Value]:
    if not (training := trial.training):
        return {}
    return {
        "Parameters (M)": Number(training.parameters / 1e6, 1),
        "Steps": Number(training.steps, 0),
        "Kept step": Number(training.best_step, 0),
        "Minutes": Number(training.seconds / 60, 1),
        "Peak memory (GB)": Number(training.peak_memory_mb / 1000, 1),
        "Loss": Number.of(kept_loss(trial), 3),
    }


def probes(results: Results) -> Table:
    rows: list[Row] = [
        dict[str, Value](Trial=trial.name, Graph=name, Loss=Number(spoiled, 3))
        | {
            end.capitalize(): Number(value, 3, sign=True)
            for end, value in training.probes.get(key, {}).items()
        }
        for trial in results.trials
        if (training := trial.training) and trial.role != "control"
        for key, name in _PROBES.items()
        if (spoiled := getattr(training, key)) is not None
    ]
    note = (
        "Validation loss of a trained model whose graph is spoiled. Low and High bound its rise "
        "at 95%, paired by example. A model that leans on its graph need not gain from it."
    )
    return Table("probes", "Does the model use its graph?", rows, note=note)
