"""Every key of an experiment file. docs/experiment-file.md says what each one means."""

from dataclasses import dataclass, field
from typing import Any, Literal

from nets.settings import (
    Attribute,
    Augmentation,
    DecodeSettings,
    ModelSettings,
    ScatterBackend,
    TrainSettings,
    bounded,
    component,
)
from orchestrator.config.data import DataSettings, Predictions

ParserName = Literal["spacy", "stanza", "corenlp", "conllu"]
Coref = Literal["sieve", "parser", "none"]
DEFAULT_MARGIN = 0.5  # in points of ROUGE


@dataclass
class GraphSettings(Augmentation):
    builder: str | None = component(None)
    options: dict[str, Any] = field(default_factory=dict)
    attributes: list[Attribute] | None = None
    parser: ParserName = "spacy"
    parser_model: str | None = None
    coref: Coref = "sieve"
    merge_phrases: bool = True
    frame_parser: Literal["lexicon", "neural"] = "lexicon"
    frame_model: str | None = None


@dataclass
class SystemSettings:
    """An off-the-shelf model to compare with, which is run without training."""

    model: str = ""
    prompt: str | None = None
    max_source_tokens: int | None = bounded(None, at_least=8)
    generate: dict[str, Any] = field(default_factory=dict)  # keywords for transformers' `generate`
    trust_remote_code: bool = False


@dataclass
class EvaluateSettings:
    metrics: list[str] = field(default_factory=lambda: ["rouge"], metadata={"component": True})
    baselines: list[Literal["lead", "lexrank", "oracle"]] = field(default_factory=lambda: ["lead"])
    baseline_words: int | None = bounded(None, at_least=1)
    predictions: dict[str, Predictions] = field(default_factory=dict)
    systems: dict[str, SystemSettings] = field(default_factory=dict)
    published: dict[str, dict[str, float]] = field(default_factory=dict)
    test_published: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    reference: str | None = None
    primary_metric: str = "rouge2"
    margin: float = bounded(DEFAULT_MARGIN, above=0)
    faithfulness_model: str = "facebook/bart-large-mnli"
    slices: list[str] = field(default_factory=list)  # columns of data.test


@dataclass
class AshaSettings:
    grace_steps: int = bounded(1, at_least=1)
    reduction_factor: float = bounded(3.0, above=1)


@dataclass
class TuneSettings:
    space: dict[str, Any] = field(default_factory=dict)  # `sweep.py` reads it
    trials: int = bounded(8, at_least=1, at_most=1000)
    objective: str = "loss"


@dataclass
class SweepSettings:
    # The first four hold keys of the experiment itself; `sweep.py` reads them.
    base: dict[str, Any] | None = None
    variants: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, Any] = field(default_factory=dict)
    random: dict[str, Any] = field(default_factory=dict)
    samples: int = bounded(10, at_least=1)
    seeds: list[int] = field(default_factory=list, metadata={"at least": 0})
    early_stopping: Literal["none", "asha"] = "none"
    asha: AshaSettings = field(default_factory=AshaSettings)
    tune: TuneSettings = field(default_factory=TuneSettings)


@dataclass
class ResourceRequest:
    """What one worker or actor reserves. What is unset is sized to the cluster."""

    cpus: float | None = bounded(None, above=0)
    gpus: float | None = bounded(None, at_least=0)
    memory_gb: float | None = bounded(None, above=0)


@dataclass
class Pool(ResourceRequest):
    """The actors of one stage."""

    actors: int | None = bounded(None, at_least=1)


@dataclass
class ParserPool(Pool):
    timeout_seconds: float = bounded(120.0, above=0)


@dataclass
class Resources:
    annotate: ParserPool = field(default_factory=ParserPool)
    encode: Pool = field(default_factory=Pool)
    train: ResourceRequest = field(default_factory=ResourceRequest)
    decode: Pool = field(default_factory=Pool)
    score: Pool = field(default_factory=Pool)
    concurrent_trials: int | None = bounded(None, at_least=1)
    scatter: ScatterBackend = "torch"


@dataclass
class Experiment:
    """The top level of an experiment file."""

    name: str = ""
    storage: str = "runs"
    tracking_uri: str | None = None
    seed: int = bounded(1, at_least=0)
    data: DataSettings = field(default_factory=DataSettings)
    graph: GraphSettings = field(default_factory=GraphSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    train: TrainSettings = field(default_factory=TrainSettings)
    decode: DecodeSettings = field(default_factory=DecodeSettings)
    evaluate: EvaluateSettings = field(default_factory=EvaluateSettings)
    sweep: SweepSettings = field(default_factory=SweepSettings)
    resources: Resources = field(default_factory=Resources)
