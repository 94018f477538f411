"""Tables of the trials' inputs (graph sizes, truncation, unknown tokens) and of their training."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.evaluation.labels import listing
from orchestrator.evaluation.losses import kept_loss
from orchestrator.evaluation.results.points import LENGTH
from orchestrator.evaluation.results.schema import Results, TrialResult
from orchestrator.reporting.table import Number, Row, Table, Value

_PROBES = {
    "loss_without_graph": "taken away",
    "loss_with_random_nodes": "random nodes",
    "loss_with_shuffled_edges": "shuffled edges",
}
# The counts that add up to each total. Rows that were left out are not among the examples.
_TOTALS = {
    "rows": ("examples", "skipped_rows", "overlapping_rows"),
    "examples": ("examples",),
    "blocks": ("blocks",),
}
# Each count's words, and the total that it is a part of.
_DROPPED = {
    "skipped_rows": ("skipped rows", "rows"),
    "overlapping_rows": ("overlapping rows", "rows"),
    "truncated_sources": ("truncated sources", "examples"),
    "truncated_graphs": ("truncated graphs", "examples"),
    "truncated_targets": ("truncated targets", "examples"),
    "empty_graphs": ("empty graphs", "examples"),
    "unparsed_blocks": ("unparsed blocks", "blocks"),
    "timed_out_blocks": ("timed-out blocks", "blocks"),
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

    def ratio(self, part: str, total: str) -> float:
        return self.counts.get(part, 0) / max(self.counts.get(total, 0), 1)


def inputs(results: Results) -> list[Input]:
    """List the distinct encoded splits that the trials read, the shortest inputs first."""
    readers: dict[tuple, dict[str, None]] = defaultdict(dict)
    first_seeds: dict[str, int] = {}  # each seed of a written control has an encoding of its own
    for trial in results.trials:
        is_first = first_seeds.setdefault(repr(trial.cells), trial.seed) == trial.seed
        for split, counts in trial.counts.items():
            if counts.get("examples") and (is_first or "graph_tokens" not in counts):
                key = trial.params.get(LENGTH), split.removeprefix("tests."), tuple(counts.items())
                readers[key] |= dict.fromkeys(cell.variant for cell in trial.cells)
    encodings = [
        Input(list(variants), length, split, dict(counts))
        for (length, split, counts), variants in readers.items()
    ]
    return sorted(encodings, key=lambda encoding: encoding.length or 0)


def graph_inputs(results: Results) -> list[Input]:
    """Pick the graphs of the training split, or of whichever split comes first."""
    graphs = [encoding for encoding in inputs(results) if encoding.mean("nodes")]
    splits = [encoding.split for encoding in graphs]
    return [
        encoding
        for encoding in graphs
        if encoding.split == ("train" if "train" in splits else splits[0])
    ]


def graph_sizes(results: Results) -> Table:
    graphs = graph_inputs(results)
    has_text = any(encoding.mean("graph_tokens") for encoding in graphs)
    rows = [
        {
            "Systems": listing(encoding.variants),
            "Length": Number.of(encoding.length),
            "Tokens": Number.of(encoding.mean("source_tokens")),
            "Nodes": Number.of(encoding.mean("nodes"), 1),
            "Edges": Number.of(encoding.mean("edges"), 1),
            "Sources cut (%)": Number(100 * encoding.ratio("truncated_sources", "examples"), 1),
        }
        | ({"Graph's tokens": Number.of(encoding.mean("graph_tokens"))} if has_text else {})
        for encoding in graphs
    ]
    note = (
        f"Means over the {graphs[0].split if graphs else ''} split, before graph augmentation. "
        "A longer input changes only the sources that are cut at this length."
    )
    return Table("graph-sizes", "Graph size", rows, note=note)


def frame_coverage(results: Results) -> Table:
    def cells(encoding: Input) -> dict[str, Value]:
        return {
            "Sentences": Number(encoding.counts["sentences"], 0),
            "With a frame (%)": Number(100 * encoding.ratio("framed_sentences", "sentences"), 1),
            "Frames per sentence": Number(encoding.ratio("frames", "sentences"), 2),
            "Tokens covered (%)": Number(100 * encoding.ratio("framed_tokens", "source_tokens"), 1),
        }

    framed = [encoding for encoding in inputs(results) if "framed_sentences" in encoding.counts]
    note = "A token is covered when it evokes a frame or fills one of a frame's elements."
    return Table("frame-coverage", "Frame coverage", *_by_reader(framed, cells), note=note)


def unknown_tokens(results: Results) -> Table:
    def cells(encoding: Input) -> dict[str, Value]:
        shares = {
            side: encoding.ratio(f"unknown_{side}_tokens", f"{side}_tokens")
            for side in ("source", "target")
        }
        return {
            f"{side.capitalize()} tokens (%)": Number(100 * share, 2)
            for side, share in shares.items()
        }

    counted = [encoding for encoding in inputs(results) if "target_tokens" in encoding.counts]
    note = "A model reads these as its unknown token, which is left out of its summaries."
    blocks = _by_reader(counted, cells)
    return Table("unknown-tokens", "What the vocabulary lacks", *blocks, note=note)


def _by_reader(encodings: list[Input], cells: Callable[[Input], Row]) -> list[list[Row]]:
    """Make a block of rows, one for each split, for the systems that have the same figures."""
    readers: dict[tuple, dict[str, None]] = defaultdict(dict)
    for encoding in encodings:
        key = encoding.length, encoding.split, tuple(cells(encoding).items())
        readers[key] |= dict.fromkeys(encoding.variants)
    blocks: dict[tuple[str, int | None], list[Row]] = defaultdict(list)
    for (length, split, figures), variants in readers.items():
        systems = listing(list(variants))
        labels = {"Systems": systems, "Length": Number.of(length), "Split": split}
        blocks[systems, length].append(labels | dict(figures))
    return list(blocks.values())


def costs(results: Results) -> Table:
    troubled = any(trial.status != "done" for trial in results.trials)
    trials = [t for t in results.all_trials if not t.is_base or t.status != "done"]
    quickest = min(
        (t.training.seconds for t in trials if t.training and t.training.steps), default=0
    )
    unit = "Minutes" if quickest >= 60 else "Seconds"
    rows = [
        {"Trial": trial.name, "Status": trial.status if troubled else None, **_cost(trial, unit)}
        for trial in trials
    ]
    trained = any(trial.training for trial in results.trials)
    note = "Loss is per target token on the validation split, at the step whose weights were kept."
    stages = defaultdict[str, list[str]](list)
    for stage, devices in results.devices.items():
        stages[listing(devices)].append(stage)
    note += "".join(f" On {device}: {listing(names)}." for device, names in stages.items())
    return Table("trials", "Time and memory of training", rows if trained else [], note=note)


def _cost(trial: TrialResult, unit: str) -> dict[str, Value]:
    if not (training := trial.training):
        return {}
    return {
        "Parameters (M)": Number(training.parameters / 1e6, 1),
        "Steps": Number(training.steps, 0),
        "First step": Number(training.first_step, 0) if training.first_step > 1 else None,
        "Kept step": Number(training.best_step, 0),
        unit: Number(training.seconds / (60 if unit == "Minutes" else 1), 1),
        "Peak memory (GB)": Number(training.peak_memory_mb / 1000, 1),
        "Loss": Number.of(kept_loss(trial), 3),
    }


def probes(results: Results) -> Table:
    """Tabulate the validation loss of each model when its graph is removed or randomised."""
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
        "Validation loss of a trained model whose graph is spoiled. The interval is of its rise, "
        "at 95% and paired by example. A model that leans on its graph need not gain from it."
    )
    return Table("probes", "Does the model use its graph?", rows, note=note)


def truncation(results: Results) -> Table:
    """Tabulate what was truncated or skipped, once for all systems with the same counts."""
    encodings = inputs(results)
    readers: dict[tuple[str, str, int | None, int, int], dict[str, None]] = defaultdict(dict)
    for name, (_, unit) in _DROPPED.items():
        for encoding in encodings:
            count = encoding.counts.get(name, 0)
            total = sum(encoding.counts.get(part, 0) for part in _TOTALS[unit])
            if count or name == "truncated_sources":  # so that every split has a row
                readers[encoding.split, name, encoding.length, count, total] |= dict.fromkeys(
                    encoding.variants
                )
    blocks: dict[str, list[Row]] = {encoding.split: [] for encoding in encodings}
    for (split, name, length, count, total), variants in readers.items():
        words, unit = _DROPPED[name]
        blocks[split].append(
            {
                "Systems": listing(list(variants)),
                "Length": Number.of(length),
                "Split": split,
                "What": words.capitalize(),
                "Count": Number(count, 0),
                "Out of": Number.of(total or None),
                "Unit": unit,
                "Share (%)": Number(100 * count / total, 2) if total else None,
            }
        )
    note = (
        "Rows are the examples plus the skipped and overlapping rows. Timed-out blocks are among "
        "the unparsed ones. Targets are cut for training only: references are scored whole."
    )
    absent = [
        words
        for name, (words, _) in _DROPPED.items()
        if {encoding.counts[name] for encoding in encodings if name in encoding.counts} == {0}
    ]
    if absent:
        note = f"No split has any: {', '.join(absent)}. {note}"
    return Table("truncation", "What was cut or skipped", *blocks.values(), note=note)
