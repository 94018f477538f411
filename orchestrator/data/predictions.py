"""Another system's summaries, each with the example that it summarises."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.config.data import Predictions
from orchestrator.data.column_names import listed
from orchestrator.data.corpus import Corpus
from orchestrator.data.escapes import spelling_counts
from orchestrator.data.example import Example
from orchestrator.data.markers import without_placeholders
from orchestrator.data.names import SPLITS
from orchestrator.data.pairing import arranged, keys_of, without_blanks
from orchestrator.data.rows import Row
from orchestrator.data.summaries import BY_ORDER, Summaries, read_predictions
from orchestrator.errors import InputError

_LETTERS = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Paired:
    summaries: list[str]
    examples: list[Example]
    predictions: Summaries  # as read
    references: list[Summaries]
    pairing: str
    order: list[int]  # for each prediction as its file has them, its place among the examples

    def warnings(self) -> list[str]:
        """Say if one side has lost its spaces, or holds labels where the other holds texts."""
        references = [text for example in self.examples for text in example.summaries]
        sides = {"references": references, "predictions": list(filter(None, self.summaries))}
        warnings = [
            f"{len(words):,} of {len(texts):,} {side} are single words, such as {words[0][:40]!r}. "
            "Check that this is the right column, and that its spaces were not removed."
            for side, texts in sides.items()
            if 2 * len(words := [text for text in texts if len(text.split()) == 1]) > len(texts)
        ]
        return warnings if len(warnings) == 1 else []


def pair_with_references(
    settings: Predictions,
    references: Sequence[Summaries],
    protocol: str,
    key: str,
    limit: int | None = None,
) -> Paired:
    """Pair predictions with one reference from each file. `key` is where a user sets `settings`."""
    found = _read_beside(references, settings, key)
    references = [_tested(own, found) for own in references]
    found = replace(found, rows=_of_same_split(found, references[0])[:limit])
    found, *files = without_blanks([found, *references])
    # The first references with ids give the order, which files without ids are taken to share.
    leader = next((own for own in files if own.rows[0].keys), files[0])
    columns = [own.rows if own is leader else arranged(own, leader)[0] for own in files]
    examples = []
    for same in zip(*columns, strict=True):
        if not (texts := [text for row in same for text in row.example.summaries]):
            raise InputError(
                f"{same[0].place}: the reference is empty. Give every example a reference, or "
                "remove this one from every file."
            )
        sources = (row.example.documents for row in same if any(row.example.documents))
        examples.append(replace(same[0].example, documents=next(sources, []), summaries=texts))
    summaries, how, order = _summaries(found, settings, leader, examples, protocol, key)
    return Paired(summaries, examples, found, files, how, order)


def pair_with_test_set(settings: Predictions, corpus: Corpus, protocol: str, key: str) -> Paired:
    """Pair predictions with a split. The examples come without their sources, to save memory."""
    rows = [replace(row, example=replace(row.example, documents=[])) for row in corpus.rows()]
    test = Summaries("the test set", rows, corpus.format)
    found = _read_beside([test], settings, key)
    examples = [row.example for row in test.rows]
    # bassline numbers the rows of a corpus without ids, and its own outputs carry those numbers.
    numbers = sorted(example.id for example in examples)
    if numbers in map(sorted, keys_of(found).values()):
        test = replace(test, rows=[replace(r, keys={"id": r.example.id}) for r in test.rows])
    found, test = without_blanks([found, test])
    summaries, how, order = _summaries(found, settings, test, examples, protocol, key)
    return Paired(summaries, examples, found, [test], how, order)


def _read_beside(references: Sequence[Summaries], settings: Predictions, key: str) -> Summaries:
    """Read predictions, by the id column that is named for the references if they have it."""
    rows = (row for file in references for row in file.rows)
    spellings = spelling_counts(text for row in rows for text in row.example.summaries)
    found = read_predictions(settings, spellings, key)
    own, theirs = found.rows[0].choice, references[0].rows[0].choice
    if own and theirs and not settings.id and theirs.id in set(own.header) - set(own.keys):
        return read_predictions(replace(settings, id=theirs.id), spellings, key)
    return found


def _of_same_split(predictions: Summaries, references: Summaries) -> list[Row]:
    """Keep the predictions whose split column agrees with the references', if both have one."""
    splits = {row.split for row in references.rows}
    rows = [row for row in predictions.rows if None in (row.split, *splits) or row.split in splits]
    split, other = predictions.rows[0].split, references.rows[0].split
    if not rows and split in SPLITS and other in SPLITS:
        raise InputError(
            f"{predictions.name} is of the split {split}, and {references.name} of {other}. Set "
            f"data.split to {split} or, if the predictions' split column is wrong, remove it."
        )
    return rows or predictions.rows


def _tested(references: Summaries, predictions: Summaries) -> Summaries:
    """Keep the rows whose split is `test`, unless there is a prediction for every row."""
    tests = [row for row in references.rows if row.split == "test"]
    if len(predictions.rows) >= len(references.rows) or len(tests) in (0, len(references.rows)):
        return references
    return replace(references, name=f"{references.name} (test)", rows=tests)


def _summaries(
    found: Summaries,
    settings: Predictions,
    leader: Summaries,
    examples: list[Example],
    protocol: str,
    key: str,
) -> tuple[list[str], str, list[int]]:
    by_order = (settings.id or "").lower() == BY_ORDER
    if by_order:
        found = replace(found, rows=[replace(row, keys={}) for row in found.rows])
    rows, how = arranged(found, leader, key, None if by_order else settings.id)
    _check_not_references(found, rows, leader, examples, key)
    summaries = ["".join(row.example.summaries) for row in rows]
    # ROUGE-1.5.5, which the other protocols match, counts Gigaword's placeholders as words.
    if settings.markers != "keep" and protocol == "default":
        references = "\n".join(text for example in examples for text in example.summaries)
        summaries = without_placeholders(summaries, references, found.tally.markers)
    places = {id(row): place for place, row in enumerate(rows)}
    return summaries, how, [places[id(row)] for row in found.rows]


def _check_not_references(
    found: Summaries, rows: list[Row], leader: Summaries, examples: list[Example], key: str
) -> None:
    """Refuse a column of references: those that are scored against, or a copy of them."""
    if not (choice := rows[0].choice):
        return
    if rows[0].place == leader.rows[0].place and choice.summary[0] in leader.columns:
        raise InputError(
            f"{found.name}: {choice.summary[0]} holds the references, so it cannot hold the "
            f"predictions too. {listed(choice.header)} Set {key}.column to the predictions', or "
            "data.columns.summary to the references'."
        )
    if choice.doubtful and 2 * sum(map(_is_copy, rows, examples)) > len(rows):
        raise InputError(
            f"{found.name}: {choice.summary[0]} holds the references, and no other column is known "
            f"to hold predictions. {listed(choice.header)} Set {key}.column to theirs."
        )


def _is_copy(row: Row, example: Example) -> bool:
    """Tell whether a row copies a reference, which a script may have tokenised or cut."""
    own, *references = (
        _LETTERS.sub("", text).casefold()
        for text in ("".join(row.example.summaries), *example.summaries)
    )
    return bool(own) and any(
        text.startswith(own) and 2 * len(own) > len(text) for text in references
    )
