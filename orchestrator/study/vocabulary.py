"""How much of a corpus a backbone's vocabulary lacks, before anything is encoded."""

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
    """Measure each backbone's shares of unknown tokens, if it has any, as training data starts.

    A backbone or a corpus that is still to be downloaded is left out.
    """
    encodings = {(own.cut.backbone.name, own.read.key): own for own in _of_training(plan)}
    found = []
    for (backbone, _), own in encodings.items():
        key = fingerprint("unknown tokens", own.read.key, own.cut.key, own.target_length)
        counts = memoised(key, partial(_counts, own, plan.store))
        sample = {"backbone": backbone, "examples": counts["examples"]}
        found.append(sample | shares_unknown(counts))
    return found


def shares_unknown(counts: dict[str, int]) -> dict[str, float]:
    return {
        side: counts[f"unknown_{side}_tokens"] / max(counts[f"{side}_tokens"], 1)
        for side in ("source", "target")
    }


def lacking(backbone: str, shares: dict[str, Any]) -> list[str]:
    """Word the warning, if any token is unknown."""
    text = (
        f"The vocabulary of {backbone} lacks {100 * shares['source']:.2g}% of the source tokens "
        f"and {100 * shares['target']:.2g}% of the target tokens in training. The model can "
        "neither read nor write those."
    )
    return [text] if shares["source"] or shares["target"] else []


def _of_training(plan: Plan) -> Iterable[Encode]:
    for trial in plan.trials:
        own = trial.train.data
        at_hand = own.read.corpus.size is not None or plan.store.entry(own.read.index)
        if own.cut.backbone.family.has_unknown_token and at_hand:
            yield own


def _counts(encode: Encode, store: Store) -> dict[str, int]:
    read, counts = encode.read, Counter[str]()
    if read.done(store):
        examples = stored_examples(store, read.folder)
    else:
        examples = read.corpus.examples(references=True)
    for example in islice(examples, _SAMPLE):
        encode.tokenized(example, counts)
    return dict(counts)
