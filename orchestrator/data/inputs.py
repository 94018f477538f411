"""Texts to summarise or to build a graph of: any corpus, whether or not it has references."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from orchestrator.config.data import Source
from orchestrator.data import reuters
from orchestrator.data.corpus import pick, splits_of
from orchestrator.data.layout import lay_out
from orchestrator.data.rows import Row, Rows, Wanted
from orchestrator.data.sample import sampled
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError


def input_rows(source: Source, tally: Tally, graph: str | None = None) -> Iterator[Row]:
    """Read all rows of each path in turn, or those of the split that is named.

    A text file is one example, with the file's name as its id. Rows without an id are numbered
    from 1, across all paths. `tally` hears of skipped rows and of what was assumed.
    """
    read = partial(_rows, replace(source, sample=None, limit=None), graph=graph)
    rows = sampled(read, source.sample, tally) if source.sample else read(tally)
    return islice(rows, source.limit)


def _rows(source: Source, tally: Tally, graph: str | None) -> Iterator[Row]:
    rows = Rows(source, Wanted(summaries=False, graph=graph), tally)
    for path in source.path:
        own = replace(source, path=[path])
        if source.split or path.startswith(reuters.SCHEME):
            # Summaries are dropped, so what a list of them means need not be asked.
            corpus = pick(splits_of(replace(own, summary_list="references")), source.split, "test")
            tally.notes |= dict.fromkeys(corpus.notes)
            yield from corpus.rows(tally, graph=graph)
            continue
        layout = lay_out(own)
        units = [
            unit if unit.format == "wikisum" else replace(unit, companions=())
            for split in layout.splits.values()
            for unit in split
        ]
        if len(units) > 1:
            tally.notes |= dict.fromkeys(layout.notes)
        row = None
        for row in rows.read(units):
            yield row
        if row is None:
            raise InputError(f"{units[0].file} is empty: it holds no text.")
