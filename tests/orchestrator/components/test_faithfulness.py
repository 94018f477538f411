import shutil
from statistics import fmean

import pytest
from transformers import pipeline

from orchestrator import InputError
from orchestrator.components.metrics import SUPPORT, Faithfulness
from orchestrator.components.metrics.faithfulness import PREMISE_SENTENCES, Evidence, copied_share
from orchestrator.config.schema import EvaluateSettings
from orchestrator.data.example import Example

FILLER = "It rained. " * 2000
CLUSTER = [f"{FILLER}Ada sold the mill. {FILLER}", "It snowed. Bob paid 40 pounds for it."]


def metric(folder):
    return Faithfulness().configured(
        EvaluateSettings(faithfulness_model=str(folder)), download=False
    )


def test_the_evidence_is_found_anywhere_in_a_cluster_and_stays_short():
    one, two = Evidence(CLUSTER).premises("Ada was selling a mill for 40", (1, 2))
    assert (one, two) == ("Ada sold the mill.", "Ada sold the mill. Bob paid 40 pounds for it.")
    assert len(Evidence(["word " * 9999]).premises("word", (1,))[0].split()) == 80


@pytest.mark.parametrize(
    ("summary", "share"),
    [("ADA sold the mill today", 0.8), ("Mill sold the Ada", 0), ("The mill", 1), ("", 0)],
)
def test_copied_words_lie_in_a_run_that_the_source_has(summary, share):
    assert copied_share(summary, CLUSTER) == share


def test_the_support_is_that_of_transformers_pipeline_pair_by_pair(backbones):
    classify, source = pipeline("text-classification", str(backbones("nli"))), ["It sold. It shut."]

    def support(claim):
        pairs = [
            {"text": premise, "text_pair": claim}
            for premise in Evidence(source).premises(claim, PREMISE_SENTENCES)
        ]
        labels = [label for pair in pairs for label in classify(pair, top_k=None)]
        return 100 * max(label["score"] for label in labels if label["label"] == "ENTAILMENT")

    summaries = ["It sold the mill.\nIn May", "", "A </s> sign"]
    scored = metric(backbones("nli")).score(summaries, [Example("", source, [])] * 3, "default")
    expected = {claim: support(claim) for claim in ("It sold the mill.", "In May")}
    supports = {sentence["text"]: sentence["support"] for sentence in scored.details[SUPPORT][0]}
    assert supports == pytest.approx(expected, abs=1e-3)
    assert scored.values["faithfulness"][:2] == pytest.approx(
        [fmean(expected.values()), 0], abs=1e-3
    )


def test_the_signature_follows_the_model_and_one_that_cannot_serve_is_refused(backbones, tmp_path):
    copy, signature = (
        shutil.copytree(backbones("nli"), tmp_path / "copy"),
        metric(backbones("nli")).signature("default"),
    )
    assert metric(copy).signature("default") == signature
    (copy / "added_tokens.json").write_text("{}")
    assert metric(copy).signature("default") != signature
    with pytest.raises(InputError, match="a label such as entailment"):
        metric(backbones("bart"))
