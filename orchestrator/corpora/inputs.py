"""Files to be summarised: any corpus, whether or not it has references."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from orchestrator.corpora.example import Example
from orchestrator.corpora.layout import lay_out
from orchestrator.corpora.rows import Rows, Wanted
from orchestrator.corpora.source import Reading, Source
from orchestrator.corpora.tally import Tally
from orchestrator.errors import InputError


def read_inputs(
    locations: Sequence[str], reading: Reading | None = None, tally: Tally | None = None
) -> Iterator[Example]:
    """All examples of each file, glob, folder or URI in turn, without their summaries.

    A text file is one example, with the file's name as its id. Rows without an id are numbered
    from 1, across all locations. `tally` hears of skipped rows and of what was assumed.
    """
    # Summaries are dropped, so what a list of them means need not be asked.
    source = Source(summary_list="references").completed_by(reading or Reading())
    rows = Rows(source, Wanted(), tally or Tally())
    for location in locations:
        units = [
            unit if unit.format == "wikisum" else replace(unit, companions=())
            for split in lay_out(replace(source, path=[location])).splits.values()
            for unit in split
        ]
        example = None
        for example, _ in rows.examples(units):
            yield replace(example, summaries=[])
        if example is None:
            raise InputError(f"{units[0].file} is empty: it holds nothing to summarise.")
