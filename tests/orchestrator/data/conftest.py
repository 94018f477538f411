import json

import pytest

from orchestrator.cli.data_arguments import parse_data_arguments
from orchestrator.data.splits import Splits
from orchestrator.study.load import load_study
from orchestrator.study.resolved_study import ResolvedStudy


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Each test works in a folder of its own, with a cache of its own."""
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def write(here):
    """Writes text, bytes, or a list of records as JSON Lines."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        (here / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture
def splits():
    """The examples of each split that a path holds, given as on `inspect`'s command line."""

    def splits(*arguments):
        data = parse_data_arguments(arguments)
        corpora = Splits().within(data.train.completed_by(data))
        return {name: list(corpus.examples()) for name, corpus in corpora.items()}

    return splits


@pytest.fixture
def read(splits):
    """The documents and summaries of a corpus that has one split."""

    def read(*arguments):
        (examples,) = splits(*arguments).values()
        return [(example.documents, example.summaries) for example in examples]

    return read


@pytest.fixture
def reads(write, here):
    """The read stages of an experiment with this `data` section."""

    def reads(data, *overrides):
        study = load_study(here / write("e.yaml", f"data: {data}"), overrides)
        return ResolvedStudy(study, download=False).splits(study.runs[0][1])

    return reads
