"""One reader for each format. A reader takes a unit, and yields its records lazily."""

from collections.abc import Callable, Iterator

from orchestrator.config.data import Reading
from orchestrator.data.readers.arrow import read_arrow, read_parquet
from orchestrator.data.readers.conllu import read_conllu
from orchestrator.data.readers.delimited import read_delimited
from orchestrator.data.readers.documents import read_story, read_summary, read_text, read_xsum
from orchestrator.data.readers.json import read_json
from orchestrator.data.readers.lines import read_lines
from orchestrator.data.readers.outputs import read_outputs
from orchestrator.data.readers.wikisum import read_wikisum
from orchestrator.data.records import ReaderItem, Unit

READERS: dict[str, Callable[[Unit, Reading], Iterator[ReaderItem]]] = {
    "arrow": read_arrow,
    "columns": read_json,
    "conllu": read_conllu,
    "csv": read_delimited,
    "json": read_json,
    "lines": read_lines,
    "outputs": read_outputs,
    "parquet": read_parquet,
    "stories": read_story,
    "summaries": read_summary,
    "text": read_text,
    "wikisum": read_wikisum,
    "xsum": read_xsum,
}
