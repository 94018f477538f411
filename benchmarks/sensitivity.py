"""How much each model gains, with default settings, from a graph that holds the answer.

The answer lies in the nodes, or in the edges alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Literal

from benchmarks import Row, Tables
from benchmarks.probes import Probe, encoded, first_examples, train
from benchmarks.speed.texts import backbone_folder
from nets.data.examples import Encoded
from nets.models.starting import start_model
from nets.settings import Augmentation, ModelSettings, TrainSettings
from orchestrator.components.builders import BUILDERS
from orchestrator.config.schema import GraphSettings

VALIDATION_EXAMPLES = 160
PROPOSALS = ["peps", "eips", "keps", "rust-rfcs", "swift-evolution"]


@dataclass(frozen=True)
class Arm:
    kind: str
    builder: str = "oracle"
    nodes: Literal["parsed", "random"] = "parsed"


POSITIVE = {"no graph": Arm("seq2seq")} | {
    f"{kind}, {builder}": Arm(kind, builder)
    for kind, builder in product(("bass", "dgabs"), ("oracle", "oracle-edges"))
}
ARMS = POSITIVE | {f"{kind}, random nodes": Arm(kind, nodes="random") for kind in ("bass", "dgabs")}
REUTERS = Probe("google-t5/t5-small", ("reuters://",), 64, 70, 16)


def measure(data: Path | None) -> Tables:
    """Run on Reuters, without seed 0, on which the defaults were chosen."""
    return {"t5-small on Reuters, three seeds": shares(REUTERS, seeds=(1, 2, 3))}


def held_out(data: Path) -> Tables:
    """Run on corpora that DG-ABS's initialisation was not tuned on, nor BASS's on the proposals."""
    studies = {
        "the proposals": (PROPOSALS, [1, 2, 3]),
        "SciTLDR": (["scitldr"], [1, 2, 3]),
        "NeuS": (["neus"], [1]),
    }
    return {
        f"t5-small on {name}, seeds {seeds}": shares(
            replace(REUTERS, corpus=tuple(str(data / folder) for folder in folders)),
            seeds,
            POSITIVE,
        )
        for name, (folders, seeds) in studies.items()
    }


def confirm(data: Path) -> Tables:
    """Run on the default backbone. The initialisation was chosen with this seed too."""
    probe = Probe("facebook/bart-base", (str(data / "scitldr"),), 64, 40, 8)
    return {"bart-base on SciTLDR, one seed": shares(probe, [1])}


def with_lora(data: Path) -> Tables:
    """Compare the positive control with no graph, with the backbone frozen."""
    probe = Probe("facebook/bart-base", (str(data / "scitldr"),), 64, 40, 8, lora_rank=8)
    arms = {name: ARMS[name] for name in ("no graph", "bass, oracle")}
    return {"bart-base with LoRA on SciTLDR, one seed": shares(probe, [1], arms)}


def shares(probe: Probe, seeds: Sequence[int], arms: Mapping[str, Arm] = ARMS) -> dict[str, Row]:
    """Give each arm's loss, its gain over no graph, and that as a share of the node control's."""
    losses: dict[str, list[float]] = {name: [] for name in arms}
    for seed, name in product(seeds, arms):
        losses[name].append(loss(probe, arms[name], seed))
        print(f"{name}, seed {seed}: {losses[name][-1]:.4f}", flush=True)
    gains = {
        name: fmean(losses["no graph"]) - fmean(arm_losses) for name, arm_losses in losses.items()
    }
    rows: dict[str, Row] = {n: {"loss": fmean(losses[n]), "gain": gains[n]} for n in arms}
    for name, arm in arms.items():
        if arm.builder == "oracle-edges":
            rows[name]["% of the nodes' gain"] = 100 * gains[name] / gains[f"{arm.kind}, oracle"]
    return rows


def loss(probe: Probe, arm: Arm, seed: int) -> float:
    """Train with default settings, and give the validation loss at the end."""
    model, pretrained = start_model(
        backbone_folder(probe.backbone),
        ModelSettings(arm.kind, probe.backbone, lora_rank=probe.lora_rank),
        Augmentation(arm.nodes),
        probe.tokens,
        seed,
    )
    splits = (_split(probe, name, arm.builder) for name in ("train", "validation"))
    settings = TrainSettings(probe.steps, batch_size=probe.batch_size, validate_every=probe.steps)
    return train(model, pretrained, settings, *splits).validation[-1][1]


@cache
def _split(probe: Probe, name: str, builder: str) -> list[Encoded]:
    count = probe.steps * probe.batch_size if name == "train" else VALIDATION_EXAMPLES
    return encoded(probe, first_examples(probe, name, count), BUILDERS[builder](GraphSettings()))
