"""Read the texts that `summarize` and `graph` are given, from a corpus of any layout."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from orchestrator.config.data import Source
from orchestrator.data.corpus import pick, splits_of
from orchestrator.data.downloads import reuters
from orchestrator.data.layout.folders import lay_out
from orchestrator.data.rows import Row, RowOptions, RowReader, sample_rows
from orchestrator.data.tally import Tally
from orchestrator.errors import InputError


def input_rows(source: Source, tally: Tally, graph: str | None = None) -> Iterator[Row]:
    """Read all rows of each path in turn, or those of the split that is named.

    A text file is one example, with the file's name as its id. Rows without an id are numbered
    from 1, across all paths. Skipped rows and assumptions are added to `tally`.
    """
    read = partial(_rows, replace(source, sample=None, limit=None), graph=graph)
    rows = sample_rows(read, source.sample, tally) if source.sample else read(tally)
    return islice(rows, source.limit)


def _rows(source: Source, tally: Tally, graph: str | None) -> Iterator[Row]:
    reader = RowReader(source, RowOptions(summaries=False, graph=graph), tally)
    for path in source.path:
        one_path = replace(source, path=[path])
        if source.split or path.startswith(reuters.SCHEME):
            # Summaries are dropped, so what a list of them means need not be asked.
            splits = splits_of(replace(one_path, summary_list="references"))
            corpus = pick(splits, source.split, "test")
            tally.notes |= dict.fromkeys(corpus.notes)
            yield from corpus.rows(tally, graph=graph)
            continue
        layout = lay_out(one_path)
        # No references are read. WikiSum's companion is its vocabulary, which is needed.
        units = [
            unit if unit.format == "wikisum" else replace(unit, companions=())
            for unit in layout.units()
        ]
        if len(units) > 1:
            tally.notes |= dict.fromkeys(layout.notes)
        row = None
        for row in reader.read(units):
            yield row
        if row is None:
            raise InputError(f"{units[0].file} is empty: it holds no text.")
