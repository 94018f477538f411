"""Pair another system's summaries with files of references, or with an experiment's test set."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.config.data import Predictions
from orchestrator.data.cleanup.escapes import spelling_counts
from orchestrator.data.cleanup.markers import without_placeholders
from orchestrator.data.columns.column_names import listed
from orchestrator.data.corpus import Corpus
from orchestrator.data.example import Example
from orchestrator.data.files.file_names import SPLITS
from orchestrator.data.predictions.alignment import align, id_columns, without_blanks
from orchestrator.data.predictions.summary_files import Summaries, pairs_by_order, read_predictions
from orchestrator.data.rows import Row
from orchestrator.errors import InputError

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Paired:
    """Predictions that are ready to score: `summaries[i]` summarises `examples[i]`."""

    summaries: list[str]
    examples: list[Example]
    predictions: Summaries  # as read
    references: list[Summaries]
    pairing: str  # "by order", or the id columns, for the user to read
    order: list[int]  # for each prediction in its file's order, the index of its example

    def warnings(self) -> list[str]:
        """Warn if only one side is single words: it has lost its spaces, or holds labels."""
        references = [text for example in self.examples for text in example.summaries]
        predictions = [text for text in self.summaries if text]
        warnings = []
        for side, texts in ("references", references), ("predictions", predictions):
            words = [text for text in texts if len(text.split()) == 1]
            if 2 * len(words) > len(texts):
                warnings.append(
                    f"{len(words):,} of {len(texts):,} {side} are single words, such as "
                    f"{words[0][:40]!r}. Check that this is the right column, and that its spaces "
                    "were not removed."
                )
        return warnings if len(warnings) == 1 else []


def pair_with_references(
    settings: Predictions,
    references: Sequence[Summaries],
    protocol: str,
    key: str,
    limit: int | None = None,
) -> Paired:
    """Pair predictions with one reference from each file. `key` is where a user sets `settings`."""
    predictions = _read_to_match(references, settings, key)
    references = [_keep_test_rows(file, predictions) for file in references]
    predictions = replace(predictions, rows=_rows_of_same_split(predictions, references[0])[:limit])
    predictions, *references = without_blanks([predictions, *references])
    # The first references with ids give the order, which files without ids are taken to share.
    leader = next((file for file in references if file.rows[0].keys), references[0])
    aligned = [file.rows if file is leader else align(file, leader)[0] for file in references]
    examples = [_merge_references(rows) for rows in zip(*aligned, strict=True)]
    summaries, how, order = _align_summaries(predictions, settings, leader, examples, protocol, key)
    return Paired(summaries, examples, predictions, references, how, order)


def pair_with_test_set(settings: Predictions, corpus: Corpus, protocol: str, key: str) -> Paired:
    """Pair predictions with a split. The examples come without their sources, to save memory."""
    rows = [replace(row, example=replace(row.example, documents=[])) for row in corpus.rows()]
    test = Summaries("the test set", rows, corpus.format)
    predictions = _read_to_match([test], settings, key)
    examples = [row.example for row in rows]
    # bassline numbers the rows of a corpus without ids, and its own outputs carry those numbers.
    example_ids = sorted(example.id for example in examples)
    if any(sorted(column.ids) == example_ids for column in id_columns(predictions)):
        test = replace(test, rows=[replace(row, keys={"id": row.example.id}) for row in rows])
    predictions, test = without_blanks([predictions, test])
    summaries, how, order = _align_summaries(predictions, settings, test, examples, protocol, key)
    return Paired(summaries, examples, predictions, [test], how, order)


def _read_to_match(references: Sequence[Summaries], settings: Predictions, key: str) -> Summaries:
    """Read predictions with the references' spelling, and with their id column if it is there."""
    rows = (row for file in references for row in file.rows)
    spellings = spelling_counts(text for row in rows for text in row.example.summaries)
    predictions = read_predictions(settings, spellings, key)
    columns, reference_columns = predictions.rows[0].choice, references[0].rows[0].choice
    if columns and reference_columns and not settings.id:
        reference_id = reference_columns.id
        if reference_id in columns.header and reference_id not in columns.keys:
            return read_predictions(replace(settings, id=reference_id), spellings, key)
    return predictions


def _keep_test_rows(references: Summaries, predictions: Summaries) -> Summaries:
    """Keep the rows whose split is `test`, unless there is a prediction for every row."""
    tests = [row for row in references.rows if row.split == "test"]
    if len(predictions.rows) >= len(references.rows) or len(tests) in (0, len(references.rows)):
        return references
    return replace(references, name=f"{references.name} (test)", rows=tests)


def _rows_of_same_split(predictions: Summaries, references: Summaries) -> list[Row]:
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


def _merge_references(rows: Sequence[Row]) -> Example:
    """Make one example of the rows that several files of references have for it."""
    texts = [text for row in rows for text in row.example.summaries]
    if not texts:
        raise InputError(
            f"{rows[0].location}: the reference is empty. Give every example a reference, or "
            "remove this one from every file."
        )
    sources = (row.example.documents for row in rows if any(row.example.documents))
    return replace(rows[0].example, documents=next(sources, []), summaries=texts)


def _align_summaries(
    predictions: Summaries,
    settings: Predictions,
    leader: Summaries,
    examples: list[Example],
    protocol: str,
    key: str,
) -> tuple[list[str], str, list[int]]:
    """Put the predictions in the leader's order. Return `summaries`, `pairing` and `order`."""
    named_id = settings.id
    if pairs_by_order(settings):
        named_id = None
        predictions = replace(predictions, rows=[replace(row, keys={}) for row in predictions.rows])
    rows, how = align(predictions, leader, key, named_id)
    _check_not_references(predictions.name, rows, leader, examples, key)
    summaries = ["".join(row.example.summaries) for row in rows]
    # ROUGE-1.5.5, which the other protocols match, counts Gigaword's placeholders as words.
    if settings.markers != "keep" and protocol == "default":
        references = "\n".join(text for example in examples for text in example.summaries)
        summaries = without_placeholders(summaries, references, predictions.tally.markers)
    indices = {id(row): index for index, row in enumerate(rows)}
    return summaries, how, [indices[id(row)] for row in predictions.rows]


def _check_not_references(
    name: str, rows: list[Row], leader: Summaries, examples: list[Example], key: str
) -> None:
    """Refuse predictions whose column holds the references themselves, or a copy of them."""
    if not (choice := rows[0].choice):
        return
    if rows[0].location == leader.rows[0].location and choice.summary[0] in leader.columns:
        raise InputError(
            f"{name}: {choice.summary[0]} holds the references, so it cannot hold the "
            f"predictions too. {listed(choice.header)} Set {key}.column to the predictions', or "
            "data.columns.summary to the references'."
        )
    if choice.may_be_references and 2 * sum(map(_is_copy, rows, examples)) > len(rows):
        raise InputError(
            f"{name}: {choice.summary[0]} holds the references, and no other column is known "
            f"to hold predictions. {listed(choice.header)} Set {key}.column to theirs."
        )


def _is_copy(row: Row, example: Example) -> bool:
    """Tell whether a row copies a reference, which a script may have tokenised or truncated."""
    prediction = _letters_of("".join(row.example.summaries))
    return bool(prediction) and any(
        reference.startswith(prediction) and 2 * len(prediction) > len(reference)
        for reference in map(_letters_of, example.summaries)
    )


def _letters_of(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text).casefold()
