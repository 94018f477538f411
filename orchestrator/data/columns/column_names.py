"""The names that corpora and scripts usually give to their columns, in normalised form."""

import re
from collections.abc import Iterable

SOURCES = {
    "article", "articles", "articletext", "body", "content", "description", "dialogue", "document",
    "documents", "input", "report", "sentences", "source", "sources", "sourcetext", "src", "story",
    "text", "texts", "transcript",
}  # fmt: skip
SUMMARIES = {
    "abstract", "abstracttext", "headline", "highlights", "output", "reference", "references",
    "summaries", "summary", "summarytext", "target", "targets", "targettext", "tgt", "tldr",
}  # fmt: skip
# Among several candidates, a usual pair decides: beside `text` and `summary`, a column `source`
# names a newspaper.
PAIRS = {
    ("article", "abstract"), ("article", "highlights"), ("article", "summary"),
    ("articletext", "abstracttext"), ("description", "abstract"), ("dialogue", "summary"),
    ("document", "summary"), ("documents", "summaries"), ("source", "target"), ("src", "tgt"),
    ("text", "summary"),
}  # fmt: skip


def _qualified(*qualifiers: str) -> set[str]:
    """Form `gold`, `gold_summary`, `summary_gold` and the like."""
    nouns = ("", "summary", "summaries", "text", "texts", "output", "outputs", "headline")
    return {name for word in qualifiers for noun in nouns for name in (word + noun, noun + word)}


# REFERENCES say that a person wrote the summary, and PREDICTIONS that a system did.
REFERENCES = _qualified(
    "gold", "groundtruth", "ref", "reference", "references", "refs", "target", "targets", "tgt"
) | (_qualified("actual", "expected", "human", "true") - {"human", "true"})
PREDICTIONS = (
    _qualified(
        "candidate", "candidates", "decoded", "generated", "generation", "generations", "hyp",
        "hypo", "hypotheses", "hypothesis", "hyps", "pred", "predict", "predicted", "prediction",
        "predictions", "preds",
    )
    | (_qualified("gen", "model", "sys", "system") - {"gen", "model", "sys", "system"})
    | {"filteredresps", "translation"}
)  # fmt: skip
# These do not say who wrote the summary.
NEUTRAL_SUMMARIES = {
    "assistant", "completion", "output", "outputs", "response", "summaries", "summary",
    "summarytext",
}  # fmt: skip
LABELS = {"label", "labels"}  # these are references beside predictions, but classes in a corpus
# These count only where no column has one of the usual names.
RARER_SOURCES = {
    "chat", "conversation", "conversations", "messages", "dialog", "doc", "inputs", "inputtext",
    "prompt", "reports", "user",
}  # fmt: skip
RARER_SUMMARIES = REFERENCES | NEUTRAL_SUMMARIES | {"abstracts", "headlines", "highlight", "tldrs"}
RARER_SUMMARIES -= SUMMARIES
ANY_SOURCE = SOURCES | RARER_SOURCES
ANY_SUMMARY = SUMMARIES | RARER_SUMMARIES | PREDICTIONS | LABELS
# These may hold many words, but are neither the source nor a second summary.
CONTEXT = {"instruction", "query", "question", "system", "title", "topic"}

IDS = (
    "id", "exampleid", "docid", "documentid", "articleid", "paperid", "publicationnumber",
    "billid", "clusterid", "customid", "dialogueid", "externalid", "fname", "gemid",
    "guid", "qid", "reportid", "sampleid", "storyid", "uid", "uuid",
)  # fmt: skip
PANDAS_INDEX = "Unnamed: 0"
# These may be ids, or may mean nothing outside their file, like any other name that ends in "id".
POSSIBLE_IDS = ("filename", "ids", "idx", "index", "key", "unnamed0", "url")
ROW_NUMBERS = {"idx", "index", "key", "unnamed0"}  # which a script may count anew in each file

_SHOWN_COLUMNS = 30


def plain(name: str) -> str:
    """Normalise a name, so that `Article Text`, `article_text` and `articleText` are one."""
    return re.sub(r"[\W_]+", "", name.casefold())


def family(name: str) -> str:
    """Drop a name's number, so that `summary_1` and `summary_2` are one family."""
    return plain(name).rstrip("0123456789")


def listed(names: Iterable[str]) -> str:
    """Write the sentence with which an error lists a file's columns."""
    quoted = [repr(name if len(name) <= 40 else name[:40] + "…") for name in names]
    more = ", …" if len(quoted) > _SHOWN_COLUMNS else ""
    return f"The columns are {', '.join(quoted[:_SHOWN_COLUMNS]) or 'none'}{more}."
