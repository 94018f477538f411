"""Train a summariser: the stage with its cache key, and the task that a worker gets from it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from graphs.attributes import NODE_ATTRIBUTES
from nets.data.examples import Attributes, Inventory
from nets.data.sampler import WINDOW
from nets.settings import Augmentation, DecodeSettings, ModelSettings, ScatterBackend, TrainSettings
from nets.training.schedule import with_defaults
from orchestrator.components.hub_models import hub_folder
from orchestrator.components.metrics import Rouge
from orchestrator.components.system import Model
from orchestrator.config.keyed import keyed
from orchestrator.config.secrets import redacted
from orchestrator.errors import StageError
from orchestrator.stages.asha import Asha
from orchestrator.stages.definitions import EncodeDefinitions
from orchestrator.stages.encode import Encode
from orchestrator.stages.frozen_states import open_states
from orchestrator.stages.stage import Stage
from orchestrator.stages.stored_shards import StoredShards
from orchestrator.stages.train_job import TrainStage, TrainTask
from orchestrator.stages.truncation import tokenizer_of
from orchestrator.store.cache_store import Entry, Store
from orchestrator.store.fingerprints import fingerprint

if TYPE_CHECKING:
    from nets.models.summariser import Summariser
    from nets.training.trainer import Trainer

QUICK_START_VERSION = 3  # raise it when that start draws other weights, or changes their rates
# In a frozen branch's entry. What is made from that entry must change with the base too.
_BASE_CHECKSUM_FILE = "base.checksum"


@dataclass(frozen=True, eq=False)
class Train(TrainStage):
    product = "models"
    data: Encode
    validation: Encode | None
    definitions: EncodeDefinitions | None
    network: Model
    model: ModelSettings
    augmentation: Augmentation
    settings: TrainSettings
    seed: int
    asha: Asha | None
    scatter: ScatterBackend
    compares_cost: bool = False  # with trainings that differ from it in `cost_settings` alone
    validation_shards: tuple[int, ...] | None = None  # None for all
    left_out: tuple[int, ...] = ()  # the indices in `data` of examples that a test set has too
    base: "Train | None" = None  # the model that it starts from, in place of the backbone
    spreads: bool = False

    def inputs(self) -> Sequence[Stage]:
        stages = self.data, self.validation, self.definitions, self.base
        return [stage for stage in stages if stage]

    def identity(self) -> Any:
        # The inputs' keys hold both pretrained models by their content, so their paths stay out.
        model = keyed(self.model) | {"backbone": None, "definition_encoder": None}
        if self.model.graph_start == "quick":
            model["graph_start"] = self.quick_start_key
        if code := self.network.code:
            model["kind"] = code.digest
        if (files := self.network.option_files) and files.digests:
            model["option_files"] = files.digests
        settings = self.keyed_settings()
        if self.left_out:
            settings["left_out"] = self.left_out
        if self.validation_shards:
            settings["validation_shards"] = self.validation_shards
        learned = model, self.augmentation, settings, self.seed
        return (*learned, self.cost_settings()) if self.compares_cost else learned

    @property
    def quick_start_key(self) -> Any:
        return "quick", QUICK_START_VERSION

    def made_from(self, store: Store) -> str | None:
        """Name the base by its checksum, and the attributes that its graphs turned out to have."""
        attributes = self.attributes(store)
        parts = attributes.names if attributes else []
        return " ".join(filter(None, [*parts, self.base_checksum(store)])) or None

    def base_checksum(self, store: Store) -> str | None:
        if not self.base:
            return None
        entry = store.entry(self.base.folder)
        return entry.checksum if entry else "a base that is missing"

    @property
    def attribute_names(self) -> tuple[str, ...]:
        """List what its model is to read of the graphs, if they have it."""
        stored = self.data.graph.attributes if self.data.graph else ()
        has_edges = self.augmentation.edges not in ("complete", "none")
        return tuple(
            name
            for name in stored
            if name in self.network.spec.attributes and (has_edges or name in NODE_ATTRIBUTES)
        )

    def attributes(self, store: Store) -> Attributes | None:
        """Learn the types and the number of features from the encoded training split."""
        if self.data.linearizer or not (self.attribute_names and self.data.is_begun(store)):
            return None
        return self.data.attribute_counts(store).attributes(self.attribute_names)

    @cached_property
    def trunk_dir(self) -> str | None:
        if self.settings.schedule != "wsd" or self.asha:  # which must see it at every rung
            return None
        of_any_length = replace(self, settings=replace(self.settings, steps=None, epochs=None))
        return f"cache/training/{fingerprint('trunk', of_any_length.key)}"

    @property
    def frozen_base(self) -> "Train | None":
        """Give the base whose weights its stored model lacks, because it left them as they were."""
        return self.base if self.model.freeze else None

    @property
    def is_frozen_whole(self) -> bool:
        """Tell whether it has nothing to learn: it is frozen, and adds no module to its base."""
        return self.model.freeze and not (self.network.spec.has_graph_modules or self.network.code)

    @property
    def is_seedless(self) -> bool:
        """Tell whether every seed would give the same summaries, so that one trial serves all."""
        return self.is_frozen_whole and not self.augmentation.is_drawn

    @property
    def hub_backbone(self) -> str | None:
        """Name the backbone, if its stored model leaves that one's weights on the hub."""
        backbone, model = self.data.truncation.backbone, self.model
        is_kept = model.freeze or (model.lora_rank and backbone.family.is_causal)
        return backbone.hub_version if is_kept and model.pretrained else None

    @property
    def states_key(self) -> str | None:
        """Name its encoder if that is frozen. A user's class may run the encoder in another way."""
        has_encoder = not self.data.truncation.backbone.family.is_causal
        if not (self.model.freeze and has_encoder) or self.network.code or self.data.linearizer:
            return None
        weights = self.base.key if self.base else self.data.truncation.backbone.key
        model = self.model
        return fingerprint(weights, model.window, model.long_input, model.encoder_layers)

    def attach_state_cache(self, model: "Summariser", store: Store) -> None:
        """Cache a frozen encoder's states, except on a GPU, which would wait for the disk."""
        from nets.devices import best_device

        key, max_gb = self.states_key, self.settings.state_cache_gb
        if key and max_gb and not model.state_cache and best_device().type == "cpu":
            model.state_cache = open_states(key, self.base_checksum(store), max_gb, store)

    @property
    def pace_key(self) -> str:
        """Return a key shared by the trainings that take about as long for each token."""
        return self.data.truncation.backbone.key + (" frozen" if self.model.freeze else "")

    @contextmanager
    def starting_model(self, store: Store) -> Iterator[Path]:
        """Yield the folder of its base, or else of its backbone."""
        base = self.base and store.checked_out(store.require(self.base.folder))
        with base or self.data.truncation.backbone.reading() as folder:
            yield folder

    def guard(self) -> AbstractContextManager[None]:
        return self.network.guard("in training")

    def task(self, store: Store) -> TrainTask:
        return SummarizationTask(self, store)

    def example_count(self, store: Store) -> int:
        return sum(self.data.read.sizes(store)) - len(self.left_out)

    def completed_settings(self, examples: int) -> TrainSettings:
        kind = self.data.truncation.backbone.model_type or "roberta"  # as `Backbone.family` assumes
        return with_defaults(self.settings, kind, examples, self.model.lora_rank)

    def untrained_model(self) -> "Summariser":
        """Initialise the model for a dry run, without stored inputs such as FrameNet's labels."""
        from nets.models.starting import start_model

        truncation = self.data.truncation
        labelled = truncation.backbone.trained and truncation.backbone.trained["inventory"]
        parts = self.model, self.augmentation, self.data.longest_input, self.seed
        with truncation.backbone.reading() as folder:
            inventory = Inventory(**labelled) if labelled else None
            return start_model(
                folder, *parts, inventory, self.network.subclass(), None, hub_folder
            )[0]

    def step_tokens(self, store: Store) -> float:
        """Estimate a batch's source tokens: their mean once encoded, and the most until then."""
        if not self.data.done(store):
            longest = self.data.truncation.length + (self.data.graph_tokens or 0)
            return self.settings.batch_size * longest
        counts = self.data.counts(store)
        return self.settings.batch_size * counts["source_tokens"] / counts["examples"]


def without_secrets(model: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that replace, in model.json, the settings that may hold a secret.

    The options are dropped. summarizer.json and the experiment have them as they were written.
    """
    paths = {key: redacted(model[key]) for key in ("backbone", "definition_encoder")}
    return paths | {"options": {}}


def trained_precision(model: Entry) -> str:
    """Name the precision that a stored model was trained in, and so decodes in."""
    return model.metadata.get("precision", "float32")


_DRY_RUNS = set[str]()  # those that have passed in this process, which another seed need not repeat


def _checked_attributes(stage: Train, store: Store) -> Attributes | None:
    if not (attributes := stage.attributes(store)):
        return None
    for split in filter(None, (stage.data, stage.validation)):
        if fault := split.attribute_counts(store).fault(attributes, stage.network.spec.max_types):
            raise StageError(fault)
    return attributes


class SummarizationTask:
    def __init__(self, stage: Train, store: Store) -> None:
        from nets.models.starting import start_model
        from nets.modules.scatter import use_backend

        use_backend(stage.scatter)
        self.stage, self.store, truncation = stage, store, stage.data.truncation
        self.data = StoredShards(stage.data, store, WINDOW + 2, left_out=stage.left_out)
        held_out, chosen = stage.validation, stage.validation_shards
        self.validation = StoredShards(held_out, store, WINDOW, chosen) if held_out else None
        self.settings = stage.completed_settings(sum(self.data.sizes))
        inventory = stage.definitions.inventory() if stage.definitions else None
        parts = stage.model, stage.augmentation, stage.data.longest_input, stage.seed, inventory
        files, attributes = stage.network.option_files, _checked_attributes(stage, store)
        with stage.starting_model(store) as folder, files.reading() if files else nullcontext():
            self.model, self.pretrained = start_model(
                folder, *parts, stage.network.subclass(), attributes, hub_folder
            )
        read = self.model.architecture.attributes or Attributes()
        if lost := [name for name in (attributes or read).names if name not in read.names]:
            raise StageError(
                f"{truncation.backbone.name} was trained without {lost[0]}, and cannot take them "
                "up. Leave them out of graph.attributes."
            )
        self.base_checksum = stage.base_checksum(store)
        stage.attach_state_cache(self.model, store)
        # Now, for the backbone's folder may change in training.
        self.tokenizer = tokenizer_of(truncation.backbone)
        if stage.definitions:
            stage.definitions.start(self.model, store, self.data, self.validation)

    def dry_run(self, trainer: "Trainer") -> None:
        from nets.generation.search import generate

        stage = self.stage
        design = fingerprint(stage.data.key, stage.model, stage.augmentation, trainer.precision)
        # Decoding may change a user's model or fill the state cache, so those never go without.
        if design not in _DRY_RUNS or stage.network.code or self.model.state_cache:
            first, search = self.data.shard(0)[:1], DecodeSettings(max_length=2)
            generate(self.model.eval(), first, search, trainer.precision)
            _DRY_RUNS.add(design)

    def sample_scores(self) -> dict[str, float]:
        """Decode the first validation examples greedily, and give their mean ROUGE."""
        from nets.generation.search import generate

        held_out, count = self.validation, self.settings.rouge_examples
        if not (held_out and self.stage.validation and count):
            return {}
        sources = list(
            islice(chain.from_iterable(map(held_out.shard, range(len(held_out.sizes)))), count)
        )
        texts = (self.stage.validation.read.examples(self.store, n) for n in held_out.numbers)
        examples = list(islice(chain.from_iterable(texts), count))
        search = DecodeSettings(beam_size=1, max_length=self.stage.data.target_length)
        summaries = map(self.tokenizer.summary, generate(self.model.eval(), sources, search))
        scores = Rouge().score(list(summaries), examples, "default").values
        return {f"validation_{name}": fmean(values) for name, values in scores.items()}

    def final_metrics(self, trainer: "Trainer") -> dict[str, Any]:
        from nets.training.loop import iter_shards
        from orchestrator.stages.probes import probe_graph

        stage, held_out = self.stage, self.validation
        metrics: dict[str, Any] = {
            "backbone": stage.pace_key,
            "step_tokens": stage.step_tokens(self.store),
        }
        if np.any(getattr(self.model, "undefined", False)):
            metrics["needs_definition_encoder"] = True
        if held_out and stage.network.spec.has_graph_modules and self.settings.steps:
            metrics |= probe_graph(self.model, trainer, held_out)
        if held_out and stage.is_frozen_whole:
            metrics["validation_loss"] = trainer.validate(iter_shards(held_out))
        return metrics

    def save(self, folder: Path) -> None:
        from nets.models.folder import save_model

        stage, settings = self.stage, without_secrets(vars(self.stage.model))
        with stage.starting_model(self.store) if stage.frozen_base else nullcontext() as base:
            save_model(self.model, folder, base, stage.hub_backbone, hub_folder, **settings)
        if stage.frozen_base:
            (folder / _BASE_CHECKSUM_FILE).write_text(f"{self.base_checksum}\n")
        self.tokenizer.save(folder)
