"""An option that names a file or a folder counts by its content."""

from pathlib import Path

import pytest

from orchestrator import InputError, StageError
from tests.orchestrator.studies import fill_cache, plan_of

USER_CODE = """\
from pathlib import Path

from nets import Bass


class Listed:
    needs_parse = False

    def __init__(self, words, log=None):
        self.log = log
        self.end = len(Path(words).read_text()) if Path(str(words)).is_file() else 1

    def __call__(self, documents):
        if self.log:
            with open(self.log, "a") as log:
                log.write(".")
        return {"nodes": [{"spans": [[0, 0, self.end]]}] * self.end, "edges": []}


class Logging(Listed):
    unwatched = ["log"]


class Reading(Bass):
    def __init__(self, architecture, lexicon):
        super().__init__(architecture)
"""


@pytest.fixture
def file(experiment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(USER_CODE)
    Path("lists").mkdir()
    Path("lists/words.txt").write_text("ab")
    return experiment(graph__builder="mine.py:Listed", graph__options={"words": "lists/words.txt"})


def test_an_edit_to_a_builders_word_list_builds_the_graphs_again(file):
    fill_cache(file, until="encode")
    Path("lists/words.txt").write_text("abc")
    assert fill_cache(file, until="encode").work() == {"encoded": 3}
    plan = plan_of(file)
    assert plan.trials[0].train.data.counts(plan.store)["nodes"] == 3 * 24
    Path("lists/words.txt").write_text("ab")
    assert fill_cache(file, until="encode").work() == {}


@pytest.mark.parametrize("value", ["lists", "[lists/words.txt, other]", "{0}/lists/words.txt"])
def test_a_models_option_may_name_a_folder_or_several_files(file, tmp_path, value):
    def key():
        options = "graph.options.words=none", f"model.options.lexicon={value.format(tmp_path)}"
        return plan_of(file, "model.kind=mine.py:Reading", *options).trials[0].train.key

    before = key()
    Path("lists/words.txt").write_text("ba")
    assert key() != before


@pytest.mark.parametrize("value", ["/", ".", "x" * 5000, "http://h/lists", "runs"])
def test_other_text_is_only_text_and_so_is_a_storage(file, value):
    fill_cache(file, "data.test.limit=2", until="read")
    before = plan_of(file, f"graph.options.words={value}").trials[0].key
    Path("lists/words.txt").write_text("ba")
    fill_cache(file, until="read")
    assert plan_of(file, f"graph.options.words={value}").trials[0].key == before


def test_a_file_that_changes_during_the_run_stores_nothing_unless_it_is_an_output(file):
    Path("log.txt").write_text("")
    with pytest.raises(StageError, match=r"graph\.options\.log.*Listed\.unwatched = \['log'\]"):
        fill_cache(file, "graph.options.log=log.txt", until="encode")
    logging = "graph.options.log=log.txt", "graph.builder=mine.py:Logging"
    works = [fill_cache(file, *logging, until="encode").work() for _ in range(2)]
    assert works == [{"encoded": 3}, {}]


def test_a_folder_of_too_many_files_is_refused(file, monkeypatch):
    monkeypatch.setattr("orchestrator.components.user_code.option_files.MAX_FILES", 2)
    with pytest.raises(InputError, match=r"graph\.options\.words names over 2 files"):
        plan_of(file, "graph.options.words=corpus")
