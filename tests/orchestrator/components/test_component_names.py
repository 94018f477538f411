import pytest

from orchestrator import InputError
from tests.orchestrator.studies import plan_of


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("model.kind", "gpt", "must be one of bass, dgabs, seq2seq, linearized or your own"),
        ("graph.builder", "mine.py", "oracle-edges or your own, as file.py:Name"),
        ("graph.builder", "gone.py:f", "gone.py does not exist"),
        ("graph.coref", "parser", "spaCy resolves no coreference"),
        ("evaluate.metrics", ["bleu"], "must be one of rouge"),
        ("evaluate.primary_metric", "rouge3", "must be one of rouge1"),
    ],
)
def test_a_wrong_one_is_told_at_its_line(experiment, key, value, message):
    file = experiment(**{key: value})
    line = next(n for n, text in enumerate(file.read_text().splitlines(), 1) if key in text)
    with pytest.raises(InputError, match=f"tiny.yaml:{line}: .*{message}"):
        plan_of(file)


def test_built_ins_are_named_in_any_letter_case(experiment):
    keys = ["model.kind=BASS", "graph.builder=Semantic", "evaluate.metrics=[ROUGE]"]
    plan = plan_of(file := experiment(), *keys, "evaluate.primary_metric=rougel")
    assert plan.trials[0].key == plan_of(file).trials[0].key
    assert plan.experiment.evaluate.primary_metric == "rougeL"
