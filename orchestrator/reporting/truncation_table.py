"""The table of what was cut from the data, or skipped."""

from collections import defaultdict

from orchestrator.evaluation.labels import listing
from orchestrator.evaluation.results.schema import Results
from orchestrator.reporting.run_tables import inputs
from orchestrator.reporting.table import Number, Row, Table

# The counts that add up to each total. Rows that were left out are not among the examples.
_TOTALS = {
    "rows": ("examples", "skipped_rows", "overlapping_rows"),
    "examples": ("examples",),
    "blocks": ("blocks",),
}
# Each count's words, and the total that it is a part of.
_LOSSES = {
    "skipped_rows": ("skipped rows", "rows"),
    "overlapping_rows": ("overlapping rows", "rows"),
    "truncated_sources": ("truncated sources", "examples"),
    "truncated_targets": ("truncated targets", "examples"),
    "empty_graphs": ("empty graphs", "examples"),
    "unparsed_blocks": ("unparsed blocks", "blocks"),
    "timed_out_blocks": ("timed-out blocks", "blocks"),
}


def cut_or_skipped(results: Results) -> Table:
    """Tabulate each count beside its total, once for all the systems that share both."""
    found = inputs(results)
    readers: dict[tuple[str, str, int | None, int, int], dict[str, None]] = defaultdict(dict)
    for name, (_, unit) in _LOSSES.items():
        for each in found:
            count = each.counts.get(name, 0)
            total = sum(each.counts.get(part, 0) for part in _TOTALS[unit])
            if count or name == "truncated_sources":  # so that every split has a row
                readers[each.split, name, each.length, count, total] |= dict.fromkeys(each.variants)
    blocks: dict[str, list[Row]] = {each.split: [] for each in found}
    for (split, name, length, count, total), variants in readers.items():
        words, unit = _LOSSES[name]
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
        for name, (words, _) in _LOSSES.items()
        if {each.counts[name] for each in found if name in each.counts} == {0}
    ]
    if absent:
        note = f"No split has any: {', '.join(absent)}. {note}"
    return Table("truncation", "What was cut or skipped", *blocks.values(), note=note)
