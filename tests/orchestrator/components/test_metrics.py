import json
import subprocess
import sys

import pytest

from orchestrator.components.metrics import METRICS, find_metrics
from orchestrator.components.metrics.scorer import repeats, score_all, signature, warnings
from orchestrator.components.text.rouge_protocols import ROUGE_PROTOCOLS
from orchestrator.data.example import Example
from orchestrator.errors import InputError
from orchestrator.stages.score import Score
from tests.orchestrator.evaluation.studies import judged, simulate, store
from tests.orchestrator.studies import command


def score(summary, reference="the mill", documents=(), metrics=("rouge",)):
    return score_all(
        find_metrics(metrics), [summary], [Example("1", [*documents], [reference])], "default"
    )


def test_novel_ngrams_do_not_cross_documents():
    values = score(
        "The mill was sold today", documents=["the MILL was", "sold."], metrics=["novel_ngrams"]
    ).values
    assert values == {
        "novel_1grams": [20],
        "novel_2grams": [50],
        "novel_3grams": [pytest.approx(200 / 3)],
        "novel_4grams": [100],
        "summary_words": [5],
    }


def test_an_empty_summary_scores_zero_and_is_counted():
    scored = score(" ", metrics=["rouge", "novel_ngrams"])
    assert {value for [value] in scored.values.values()} == {0}
    assert warnings(scored.counts, 1, 0) == [
        "1 of 1 examples have an empty summary, which scores 0."
    ]


@pytest.mark.parametrize("text", ["Мельница продана", "磨坊已售出", "ο μύλος"])
def test_text_that_rouge_drops_is_never_zero_in_silence(text):
    scored = score(text, text)
    assert scored.values["rouge1"] == [0]
    assert "outside a-z" in warnings(scored.counts, 1, 0)[0]


def test_an_accent_or_a_curly_quote_is_no_cause_for_alarm():
    assert warnings(score("The mill’s café — “sold” at last").counts, 1, 0) == []


def test_both_ways_of_storing_an_accent_score_alike():
    assert score("the cafe\u0301", "the caf\u00e9").values["rouge2"] == [100]


def test_a_system_that_repeats_itself_is_reported():
    others = [f"Summary {number}" for number in range(10)]
    assert [repeats([text] * n + others) for text, n in (("A", 3), ("A", 90), (" ", 90))] == [
        0,
        90,
        0,
    ]
    assert "90 of 100 examples have the same summary" in warnings({}, 100, 90)[0]


def test_signatures_tell_settings_apart():
    signatures = {
        signature([*METRICS.values()][:n], protocol)
        for n in (1, 2, 3)
        for protocol in ROUGE_PROTOCOLS
    }
    assert len(signatures) == 9


def test_the_signature_names_the_sentence_splitting_and_the_cache_key_is_unchanged():
    counting = "rouge:default|measure:f1|refs:best|stem:nltk|bytes:all"
    rouge, novelty = find_metrics(["rouge", "novel_ngrams"])
    assert signature([rouge], "default") == f"{counting}|lsum:lines+stops|version:2"
    assert Score(None, (rouge,), "default").identity() == f"{counting}|version:1"
    assert "lsum" not in signature([novelty], "default")


def test_results_whose_signature_does_not_name_the_splitting_still_compare(tmp_path):
    current = signature(find_metrics(["rouge"]), "default")
    for name, text in {"old": current.replace("|lsum:lines+stops", ""), "new": current}.items():
        results, scores = simulate({name: 0}, examples=30)
        store(tmp_path / name, judged(results, scores).to_json(), scores)
        file = tmp_path / name / "results.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"signatures": {"test": text}}))
    compared = command("compare", tmp_path / "old", tmp_path / "new", "--html", tmp_path / "a.html")
    assert compared["comparisons"] and "lsum:lines+stops" in compared["signatures"]["test"]


def test_an_unknown_name_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"bertscore.*'bleu'"):
        find_metrics(["bleu"])


def test_what_planning_imports_is_light():
    program = (
        "import sys, orchestrator.components.metrics, orchestrator.components.baselines.extractive;"
        "import orchestrator.evaluation.wording.verdict;"
        "import orchestrator.cli.score, orchestrator.cli.rank;"
        "print(*{'torch', 'transformers', 'ray', 'nltk', 'scipy', 'numpy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b""
