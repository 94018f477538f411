"""Blind ranking sheets: written for a spreadsheet, and read back however it saved them.

Each summary's row has a random code, and only the key says what a code stands for. So a sheet may
be renamed, sorted or given more columns, and a sheet from another export is recognised as such.
"""

import csv
import io
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from orchestrator.errors import InputError
from orchestrator.evaluation.labels import as_spreadsheet_text
from orchestrator.evaluation.ranking.ratings import Ranking
from orchestrator.evaluation.ranking.sampling import Item
from orchestrator.store.formats import RANKING_KEY

KEY = "key.json"
INSTRUCTIONS = "instructions.txt"

_CELL_CHARACTERS = 30_000  # Excel holds 32,767
_CODE_LETTERS = "bcdfghjkmnpqrstvwxz"  # nothing that a spreadsheet takes for a number or a date
_INSTRUCTIONS = """\
Open your sheet in a spreadsheet program, and turn on text wrapping for the column "text".

Each item is a source followed by {systems} summaries in random order. Read the source, then give
each summary a number in the column "rank", from 1 (best) to {systems} (worst). Summaries of the
same quality get the same rank. Judge overall quality, weighing:

  Informativeness  Does it convey the important facts of the source, and faithfully?
  Fluency          Is it fluent, grammatical and coherent?
  Succinctness     Is it concise, without too many details?

Work alone. Leave the column "code" as it is, and save the sheet as CSV.
"""


class KeyEntry(TypedDict):
    """What a code stands for."""

    sheet: str
    example: str
    draw: int  # the example's index in the sample, since two examples may share an id
    system: str


Key = dict[str, KeyEntry]  # by code
ItemId = tuple[str, int]  # an item's sheet and draw


def write_sheets(folder: Path, items: Sequence[Item], annotators: int, seed: int) -> list[Path]:
    """Write each annotator a sheet of the same items, in an order of their own."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} exists and may hold filled sheets. Name a new folder with --output."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {folder}: {error.strerror}. Change --output.") from error
    # Seeding from the texts gives every distinct export codes of its own.
    rng = random.Random(json.dumps([seed, [item.summaries for item in items]]))
    key: Key = {}
    paths = [folder / f"annotator-{number}.csv" for number in range(1, annotators + 1)]
    for path in paths:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            sheet = csv.writer(file)
            sheet.writerow(["item", "code", "rank", "text"])
            for number, draw in enumerate(rng.sample(range(len(items)), len(items)), 1):
                item = items[draw]
                sheet.writerows([number, "source", "", part] for part in _source_cells(item))
                for system in rng.sample(list(item.summaries), len(item.summaries)):
                    while (code := "".join(rng.choices(_CODE_LETTERS, k=6))) in key:
                        pass
                    key[code] = KeyEntry(
                        sheet=path.name, example=item.example.id, draw=draw, system=system
                    )
                    sheet.writerow([number, code, "", _cell(item.summaries[system])])
    (folder / KEY).write_text(json.dumps(RANKING_KEY.stamped({"codes": key}), indent=1))
    (folder / INSTRUCTIONS).write_text(_INSTRUCTIONS.format(systems=len(items[0].summaries)))
    return paths


def _source_cells(item: Item) -> Iterator[str]:
    for document in item.example.documents:
        for start in range(0, len(document), _CELL_CHARACTERS):
            yield _cell(document[start : start + _CELL_CHARACTERS])


def _cell(text: str) -> str:
    """Put a text on one line, since a system's habits with white space would give it away."""
    return as_spreadsheet_text(" ".join(text.split()))


def read_sheets(folder: Path, paths: Sequence[Path]) -> tuple[list[Ranking], list[str]]:
    """Read the rankings in the named sheets, or else in all of the folder's, with any warnings."""
    key = _read_key(folder / KEY)
    rankings: list[Ranking] = []
    warnings = []
    sources: dict[ItemId, Path] = {}
    for path in paths or sorted(folder.glob("[!.~]*.[cC][sS][vV]")):
        ranked, expected = _read_sheet(path, key)
        rankings += ranked.values()
        if earlier := next((sources[item] for item in ranked if item in sources), None):
            warnings.append(
                f"{path} and {earlier} are copies of one sheet, and count as two annotators. "
                "If one person filled both, keep one."
            )
        sources |= dict.fromkeys(ranked, path)
        if len(ranked) < expected:
            warnings.append(f"{path}: {expected - len(ranked)} of {expected} items are not ranked.")
    if not rankings:
        raise InputError(
            f"No sheet in {', '.join(map(str, paths or [folder]))} has any ranks. "
            'Fill in the column "rank", and save the sheets as CSV.'
        )
    return rankings, warnings


def _read_key(path: Path) -> Key:
    try:
        return RANKING_KEY.upgraded(json.loads(path.read_bytes()), path)["codes"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is missing or damaged. Name the folder that `bassline rank export` wrote."
        ) from error


def _read_sheet(path: Path, key: Key) -> tuple[dict[ItemId, Ranking], int]:
    """Read a sheet's complete rankings, and how many items it was written with."""
    systems = {entry["system"] for entry in key.values()}
    items: dict[ItemId, dict[str, int]] = defaultdict(dict)
    first_rows: dict[ItemId, str] = {}
    for row, code, rank in _rows(path):
        location = f"{path}, row {row}"
        if not rank and code not in key:
            continue
        if code not in key:
            raise InputError(
                f"{location}: {code!r} is not the code of a summary in this export. Put each rank "
                "beside its summary's code, and score a sheet with the folder that it came from."
            )
        item, system = (key[code]["sheet"], key[code]["draw"]), key[code]["system"]
        first_rows.setdefault(item, location)
        if system in items[item]:
            raise InputError(f"{location}: the code {code} occurs twice. Keep one row for it.")
        if rank:
            items[item][system] = _rank(rank, len(systems), location)
    if not items:
        raise InputError(
            f"{path} has no row from this export. Score it with the folder that it came from."
        )
    for item, ranks in items.items():
        if 0 < len(ranks) < len(systems):
            raise InputError(
                f"{first_rows[item]}: this item has {len(ranks)} of its {len(systems)} ranks. "
                "Rank all of its summaries, or none."
            )
    sheets = {sheet for sheet, _ in items}
    expected = sum(entry["sheet"] in sheets for entry in key.values()) // len(systems)
    return {item: Ranking(item[1], ranks) for item, ranks in items.items() if ranks}, expected


def _rank(text: str, systems: int, location: str) -> int:
    match = re.fullmatch(r"([0-9]{1,2})(?:[.,]0*|st|nd|rd|th)?", text)
    if not match or not 1 <= int(match[1]) <= systems:
        raise InputError(f"{location}: the rank is {text!r}. Write a number from 1 to {systems}.")
    return int(match[1])


def _rows(path: Path) -> Iterator[tuple[int, str, str]]:
    """Yield the number, code and rank of each row under the header."""
    try:
        # Codes and ranks are ASCII, so it does not matter how the summaries were encoded.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    for delimiter in ",;\t|":
        try:
            lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = [[cell.strip().lower() for cell in line] for line in lines]
        except csv.Error:
            continue  # with the wrong delimiter, a stray quote makes one cell of the whole file
        for top, header in enumerate(rows, 1):
            if header.count("code") == header.count("rank") == 1:
                for number, row in enumerate(rows[top:], top + 1):
                    cells = dict(zip(header, row, strict=False))
                    if row != header:
                        yield number, cells.get("code", ""), cells.get("rank", "")
                return
    raise InputError(
        f'{path} has no header with one "code" and one "rank" column. '
        "Keep the sheet's header row, and save it as CSV (UTF-8)."
    )
