"""Weeks of editing, rerunning, killing, pruning and copying, in any order."""

import json
import os
import shutil
from functools import cache
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from orchestrator import InputError, load_results
from tests.orchestrator.kills import killed_after
from tests.orchestrator.studies import command, contents, fill_cache, run_here

SETTINGS = st.sampled_from(
    [
        (),
        ("train.steps=3",),
        ("decode.beam_size=1",),
        ("sweep.seeds=[1,2]",),
        ("sweep.variants={bass: {}, no-graph: {model.kind: seq2seq}}",),
        ("sweep.variants={renamed: {}}",),
        ("data.test.limit=3",),
        ("train.new.learning_rate=1e30", "train.pretrained.learning_rate=1e30"),
    ]
)
PLACES = ["tiny/figures", "tiny/tables", "tiny/trials/bass/model", "tiny", "cache", "cache/models"]
RESULT_FILES = ("metrics.json", "predictions.jsonl", "scores.jsonl", "model/model.safetensors")


def results_in(folder):
    """Each finished trial's variant with the content of its files, and each baseline's."""
    if not (folder / "results.json").exists():
        return set()
    frame, results = load_results(folder), set()
    for name, row in frame[frame["status"] == "done"].iterrows():
        is_trial = row["role"] != "baseline"
        system = folder / ("trials" if is_trial else "baselines") / name
        files = [(system / file).read_bytes() for file in RESULT_FILES[: 3 + is_trial]]
        assert json.loads(files[0])["rouge1"] == row["rouge1"]
        results.add((row["variant"] if is_trial else name, *files))
    return results


def outcome(folder):
    """All of the latest results that does not depend on the clock or on the storage's place."""
    document = json.loads((folder / "results.json").read_text())
    for trial in document["trials"]:
        del trial["path"], trial["training"]["seconds"], trial["training"]["peak_memory_mb"]
    names = sorted(name for name in contents(folder) if "mine-" not in name and ".part" not in name)
    return document, results_in(folder), [name for name in names if name.startswith("trials")]


def test_nothing_is_lost_and_nothing_is_stale(experiment, empty_database, tmp_path):
    file, numbers = experiment(train__steps=2), count()
    (tmp_path / "short.txt").write_text("one line")

    def new_storage():
        (storage := tmp_path / f"storage-{next(numbers)}").mkdir()
        shutil.copy(empty_database, storage)
        return storage

    @cache
    def in_empty_storage(overrides):
        run_here(file, *overrides, f"storage={(storage := new_storage())}")
        return outcome(storage / "tiny")

    class Reruns(RuleBasedStateMachine):
        @initialize()
        def first_run(self):
            self.storage, self.finished, self.mine, self.left = new_storage(), set(), [], {}
            self.changed_run(())

        def arguments(self, overrides):
            return file, *overrides, f"storage={self.storage}"

        @rule(overrides=SETTINGS)
        def changed_run(self, overrides):
            run_here(*self.arguments(overrides))
            self.last, self.candidates = overrides, {overrides}
            assert outcome(self.storage / "tiny") == in_empty_storage(overrides)

        @rule()
        def run(self):
            settled, history = len(self.candidates) == 1, self.history()
            self.changed_run(self.last)
            assert not settled or self.history() == history

        @rule(overrides=SETTINGS)
        def refused_run(self, overrides):
            with pytest.raises(InputError, match=r"short\.txt"):
                run_here(*self.arguments(overrides), f"evaluate.predictions.a={tmp_path}/short.txt")

        @rule(
            overrides=SETTINGS.filter(lambda overrides: "1e30" not in str(overrides)),
            phase=st.booleans(),
        )
        def until(self, overrides, phase):
            fill_cache(*self.arguments(overrides), until="train" if phase else "annotate")

        @rule(overrides=SETTINGS, changes=st.integers(0, 110), within=st.sampled_from(["", "tiny"]))
        def kill(self, overrides, changes, within):
            with killed_after(changes, within=within) as kill:
                run_here(*self.arguments(overrides))
            self.last = overrides
            self.candidates |= {overrides, None}  # None: the folder may be between two results
            self.struck = kill.struck

        @rule()
        def prune(self):
            for lease in self.storage.rglob("lease-*"):  # an hour after a kill
                os.utime(lease, (0, 0))
            self.pruned = command("cache", self.storage, "--prune")["pruned"]

        @rule(move=st.booleans())
        def copy(self, move):
            old, self.storage = self.storage, tmp_path / f"copy-{next(numbers)}"
            (shutil.move if move else shutil.copytree)(old, self.storage)
            self.left[old] = contents(old)

        @rule(place=st.sampled_from(PLACES))
        def add_a_file(self, place):
            self.mine.append(f"{place}/mine-{len(self.mine)}.md")
            (self.storage / place).mkdir(parents=True, exist_ok=True)
            (self.storage / self.mine[-1]).write_text("mine")

        def history(self):
            return sorted(self.storage.glob("tiny/history/*"))

        @invariant()
        def all_that_ever_finished_can_be_read(self):
            folders = [self.storage / "tiny", *self.history()]
            readable = set().union(*map(results_in, folders))
            assert self.finished <= readable
            self.finished = readable
            assert all((self.storage / name).read_text() == "mine" for name in self.mine)
            assert all(contents(old) == files for old, files in self.left.items())

        @invariant()
        def the_latest_results_are_those_of_an_empty_storage(self):
            if None not in self.candidates:
                assert outcome(self.storage / "tiny") == in_empty_storage(self.last)
            elif (self.storage / "tiny/results.json").exists():
                allowed = [
                    in_empty_storage(overrides)[:2] for overrides in self.candidates - {None}
                ]
                assert outcome(self.storage / "tiny")[:2] in allowed

    # Hypothesis leaves rules out at random, so one story that has them all comes first.
    story = Reruns()
    for step in [
        story.first_run,
        lambda: story.add_a_file("tiny/trials/bass/model"),
        lambda: story.kill(("train.steps=3",), 60, "tiny"),
        lambda: story.copy(move=False),
        story.run,
        lambda: story.changed_run(("data.test.limit=3",)),
        lambda: story.refused_run(("sweep.seeds=[1,2]",)),
        lambda: story.until(("decode.beam_size=1",), phase=True),
        story.prune,
        lambda: story.changed_run(()),
    ]:
        step()
        story.all_that_ever_finished_can_be_read()
        story.the_latest_results_are_those_of_an_empty_storage()
    assert story.struck and story.pruned and len(story.history()) == 3

    quick = settings(
        max_examples=5,
        stateful_step_count=15,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(1)(Reruns), settings=quick)
