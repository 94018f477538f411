"""Upgrade results.json and summarizer.json as they are read."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from nets.formats import Fields, Format
from orchestrator.config.interpolation import escaped
from orchestrator.errors import InputError

# Where `bassline report` keeps a results.json whose verdict it replaces.
EARLIER_RESULTS_FILE = "results.earlier.json"


def _with_levels(fields: Fields) -> Fields:
    """Give each interval its level: 95%, with Bonferroni's correction within its family."""

    def family(comparison: Fields) -> tuple[object, ...]:
        return comparison["kind"], comparison["metric"], comparison["test_set"]

    def level(comparison: Fields) -> float | None:
        return None if comparison["low"] is None else 1 - 0.05 / sizes[family(comparison)]

    sizes = Counter(family(entry) for entry in fields["comparisons"] if entry["seeds"] > 1)
    comparisons = [entry | {"level": level(entry)} for entry in fields["comparisons"]]
    return fields | {"comparisons": comparisons, "verdict": None}


def _to_be_judged_again(fields: Fields) -> Fields:
    """Mark results from before version 3, whose verdict came from another rule."""
    return fields | {"stale": True, "cautions": [], "test_sets": {}}


def _with_interpolations(fields: Fields) -> Fields:
    """Escape the settings that were plain text in version 1, and may now read the environment."""
    options = {name: escaped(value) for name, value in fields.get("model_options", {}).items()}
    graph = fields["graph"] | {"parser_model": escaped(fields["graph"]["parser_model"])}
    return fields | {"prompt": escaped(fields["prompt"]), "model_options": options, "graph": graph}


def _with_plain_braces(fields: Fields) -> Fields:
    """Escape what reads as a placeholder in a prompt, where it was plain text before version 3."""
    return fields | {
        "prompt": re.sub(r"(?<!\$)(\{ *[A-Za-z_][\w.]* *\})", r"\\\1", fields["prompt"])
    }


RESULTS = Format((_with_levels, _to_be_judged_again, dict), InputError)  # results.json
SUMMARIZER = Format((_with_interpolations, _with_plain_braces), InputError)  # summarizer.json


def migrate_contents(params: dict[str, Any], code_folders: Iterable[str]) -> dict[str, str]:
    """Recover a trial's code digests. Before version 3, only the names in `code/` had them."""
    copies, contents = [name.rpartition("-") for name in code_folders], {}
    for key in "graph.builder", "model.kind":
        code = str(params.get(key)).rpartition(":")[2]
        if len(digests := [digest for name, _, digest in copies if name == code]) == 1:
            contents[key] = digests[0]
    return contents
