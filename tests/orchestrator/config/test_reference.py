"""docs/experiment-file.md against the schema."""

import re
from dataclasses import asdict
from pathlib import Path

import yaml

from orchestrator.config.keys import leaf_keys
from orchestrator.config.schema import Experiment
from orchestrator.config.shown import flattened

DOCS = Path(__file__).parents[3] / "docs"
ROWS = dict(
    re.findall(r"^\| `([\w.]+)` \| ?(.*?) ?\|", (DOCS / "experiment-file.md").read_text(), re.M)
)


def test_every_key_is_documented_and_no_other():
    keys = {re.sub(r"^resources\.\w+\.(?!timeout)", "resources.STAGE.", key) for key in leaf_keys()}
    assert ROWS.keys() <= keys
    corpora = (DOCS / "corpora.md").read_text()
    for key in keys - ROWS.keys():
        assert key.startswith("data.") and re.search(rf"[`.]{key.rpartition('.')[2]}\b", corpora), (
            key
        )


def test_every_literal_default_is_the_schemas():
    defaults = flattened(asdict(Experiment()))
    literal = {key: text.strip("`") for key, text in ROWS.items() if re.fullmatch("`[^`]+`", text)}
    assert {key: yaml.safe_load(text) for key, text in literal.items()} == {
        key: defaults[key] for key in literal
    }
    assert literal.keys() >= {key for key in ROWS if defaults.get(key)}
