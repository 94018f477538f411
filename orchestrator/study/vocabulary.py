"""Measure how much of a corpus is out of a backbone's vocabulary, before anything is encoded."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any

from orchestrator.stages.encode import Encode
from orchestrator.stages.read import stored_examples
from orchestrator.store.cache_store import Store
from orchestrator.store.fingerprints import fingerprint, memoised
from orchestrator.study.plan import Plan

_SAMPLE = 500  # training examples


def unknown_tokens(plan: Plan) -> list[dict[str, Any]]:
    """Measure each backbone's shares of unknown tokens, on the first training examples.

    A backbone without an unknown token is left out, as is anything still to be downloaded.
    """
    encodings = {
        (encode.truncation.backbone.name, encode.read.key): encode
        for encode in _training_encodings(plan)
    }
    shares = []
    for (backbone, _), encode in encodings.items():
        key = fingerprint(
            "unknown tokens", encode.read.key, encode.truncation.key, encode.target_length
        )
        counts = memoised(key, partial(_counts, encode, plan.store))
        sample = {"backbone": backbone, "examples": counts["examples"]}
        shares.append(sample | unknown_shares(counts))
    return shares


def unknown_shares(counts: dict[str, int]) -> dict[str, float]:
    """Compute the fractions of the source and target tokens that are unknown."""
    return {
        side: counts[f"unknown_{side}_tokens"] / max(counts[f"{side}_tokens"], 1)
        for side in ("source", "target")
    }


def vocabulary_warnings(backbone: str, shares: dict[str, Any]) -> list[str]:
    """Write a warning if any token is unknown."""
    text = (
        f"The vocabulary of {backbone} lacks {100 * shares['source']:.2g}% of the source tokens "
        f"and {100 * shares['target']:.2g}% of the target tokens in training. The model can "
        "neither read nor write those."
    )
    return [text] if shares["source"] or shares["target"] else []


def _training_encodings(plan: Plan) -> Iterable[Encode]:
    for trial in plan.trials:
        encode = trial.train.data
        is_available = encode.read.corpus.size is not None or plan.store.entry(encode.read.index)
        if encode.truncation.backbone.family.has_unknown_token and is_available:
            yield encode


def _counts(encode: Encode, store: Store) -> dict[str, int]:
    read, counts = encode.read, Counter[str]()
    if read.done(store):
        examples = stored_examples(store, read.folder)
    else:
        examples = read.corpus.examples(references=True)
    for example in islice(examples, _SAMPLE):
        encode.tokenized(example, counts)
    return dict(counts)
