"""Estimate the time, memory and disk of one stage, from its arithmetic.

The constants are for x86 cores. `python -m benchmarks forecast` checks them.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from nets.settings import CPU_DECODING_TOKENS, CPU_TRAINING_TOKENS
from nets.training.schedule import validation_count
from orchestrator.components.backbones import available_config
from orchestrator.machine.hardware import Machine, matrix_speed
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.definitions import MOST_SCANNED_EXAMPLES
from orchestrator.stages.encode import Encode
from orchestrator.stages.parse_frames import ParseFrames
from orchestrator.stages.predict import Baseline, Decode, Predict
from orchestrator.stages.prompted import Prompted
from orchestrator.stages.read import Read
from orchestrator.stages.score import Score
from orchestrator.stages.stage import Stage
from orchestrator.stages.train import Train
from orchestrator.store.cache_store import Store
from orchestrator.study.forecast.workload import CHARACTERS_PER_TOKEN, ModelSize, SplitSize

GB = 1e9
GPU_SPEED = 1e14  # operations a second, in steps that are large enough to fill it; an assumption
_LAUNCH_SECONDS = 0.005  # that a step takes a host for each layer, however small; seen on an H100
# As shares of the speed of an fp32 matrix product.
_FP32, _BF16, _DECODING = 0.6, 1.2, 0.6
_UPDATE_COST, _READ_COST = 450, 25  # in operations: of updating a weight, and of reading one
_ELEMENTWISE = 1500  # operations' worth, for each number in a layer's output
_TRIAL_SECONDS, _SECONDS_PER_GB = 4, 8
_FRAMED_TOKENS, _ENCODED_TOKENS = 3000, 60_000  # a second, on each core
_LABELS, _NODES_PER_TOKEN = 12_650, 0.45  # FrameNet's; a frame graph's, as draws among all labels
_DEFINITION_COST = {False: 70, True: 22}  # operations for each weight, without bf16 and with it
_WORKER_BYTES, _PARSER_BYTES = 0.7 * GB, 0.45 * GB
_WEIGHT_BYTES, _STATE_BYTES = 22, 140  # for each weight; for each number in a layer's output
_FROZEN_BYTES = 8  # for each weight that is not trained
_WRITTEN_TOKENS, _CHAT_TOKENS = (
    3,
    40,
)  # of a linearized graph, for each of its source's; of a prompt
_SEEDS = 3  # whose batches are taken to be drawn from a frozen encoder's training split
_TEXT_BYTES, PARSE_BYTES, _ENCODED_BYTES = 1.6, 7, 4  # on disk, for each token
# Predictions and scores are kept twice: compressed in the cache, and as JSON Lines in the results.
_SCORE_BYTES = 32  # of one score, with its name
_ROW_BYTES, _SHARD_BYTES = 40, 3000  # an id and its punctuation; a footer and a manifest


@dataclass(frozen=True)
class Cost:
    seconds: float = 0
    memory: float = 0  # of all its processes together
    disk: float = 0  # that stays
    scratch: float = 0  # on disk, while it works


def _trained_weights(train: Train) -> float:
    model = ModelSize.of(train)
    if _has_causal_lora(train):  # two factors for each of a layer's seven matrices
        return model.graph + 18 * (train.model.lora_rank or 0) * model.width * model.decoder_layers
    return model.graph if train.model.freeze else model.weights


def _has_causal_lora(train: Train) -> bool:
    return bool(train.model.lora_rank) and ModelSize.of(train).is_causal


class Costs:
    """Prices stages on a machine, by default this one."""

    def __init__(self, store: Store, machine: Machine | None = None) -> None:
        self.machine, self.store = machine or Machine.here(), store
        self.sizes = cache(lambda read: SplitSize.of(read, store))

    @property
    def speed(self) -> float:
        return GPU_SPEED * self.machine.gpus or matrix_speed()

    def of(self, stage: Stage) -> Cost:
        """Price a stage. `Annotate` stages share their work, so `parser_costs` prices those."""
        cores = self.machine.cores
        match stage:
            case Read():
                size = self.sizes(stage)
                tokens = size.examples * size.sources.mean()
                return Cost(tokens / 2e6, _PARSER_BYTES, tokens * _TEXT_BYTES)
            case ParseFrames():
                tokens = self.parsed_tokens(stage.parses)
                slowdown = 20 if stage.neural and not self.machine.gpus else 1
                seconds = tokens / _FRAMED_TOKENS / cores * slowdown
                return Cost(seconds, min(cores, 8) * 2 * _PARSER_BYTES, tokens * PARSE_BYTES)
            case Encode():
                tokens = self._tokens(stage.read, stage.truncation.length)
                return Cost(
                    tokens / _ENCODED_TOKENS / cores, _PARSER_BYTES, tokens * _ENCODED_BYTES
                )
            case Train():
                return self._training(stage)
            case Decode():
                return replace(self._decoding(stage), disk=self._prediction_bytes(stage))
            case Prompted():
                return replace(self._prompting(stage), disk=self._prediction_bytes(stage))
            case Predict():
                return Cost(disk=self._prediction_bytes(stage))
            case Score():
                return self._scoring(stage)
        return Cost()

    def definitions(self, trainings: list[Train]) -> Iterator[Cost]:
        """Price the definitions that these trainings share, beyond as many as the store has."""
        by_key = defaultdict(list)
        for train in trainings:
            if train.definitions and train.model.frame_graphs != "swrg":
                by_key[train.definitions.key].append(train)
        for sharing in by_key.values():
            stage = sharing[0].definitions
            assert stage
            missing = max(max(map(self._labels, sharing)) - stage.stored_count(self.store), 0)
            config = available_config(stage.encoder)
            width, layers = config.get("hidden_size", 768), config.get("num_hidden_layers", 12)
            work = missing * 12 * layers * width**2 * _DEFINITION_COST[self.machine.bf16]
            yield Cost(work / self.speed, disk=missing * 4 * width)

    def _labels(self, train: Train) -> float:
        """Estimate the labels in a training's graphs and in its random ones."""
        if train.network.code or self.sizes(train.data.read).examples > MOST_SCANNED_EXAMPLES:
            return _LABELS
        tokens, held_out = (
            self._tokens(split.read, split.truncation.length) if split else 0
            for split in (train.data, train.validation)
        )
        parsed = min(30 * (tokens + held_out) ** 0.39 / _LABELS, 1)  # Heaps' law, fitted to NeuS
        drawn = _NODES_PER_TOKEN * (held_out + tokens * (train.augmentation.nodes == "random"))
        return _LABELS * (1 - (1 - parsed) * math.exp(-drawn / _LABELS))

    def parsed_tokens(self, stage: Annotate) -> float:
        return self._tokens(stage.read, stage.truncation.length + 300)  # whole blocks are parsed

    def worker_memory(self, train: Train) -> float:
        """Estimate the bytes that each of a training's workers needs of its host."""
        model, settings = ModelSize.of(train), train.settings
        if self.machine.gpus:  # the host holds the weights while they are loaded and saved
            return 3 * _WORKER_BYTES + 8 * model.weights
        source, target = self._lengths(train.data)
        longest = np.percentile(source, 95)
        per_worker = math.ceil(settings.batch_size / (settings.workers or 1))
        budget = settings.micro_batch_tokens or CPU_TRAINING_TOKENS
        count = max(min(budget // (longest + target.mean()), per_worker), 1)
        layers = 2 if settings.recompute else model.encoder_layers + (model.graph > 0)
        states = (
            count * model.width * (longest * layers + 1.5 * target.mean() * model.decoder_layers)
        )
        weights = _WEIGHT_BYTES * _trained_weights(train)
        weights += _FROZEN_BYTES * (model.weights - _trained_weights(train))
        return _WORKER_BYTES + weights + _STATE_BYTES * states

    def frozen_states(self, stages: Sequence[Stage]) -> Cost:
        """Price each frozen encoder's one pass over its sources, and the disk for its states."""
        sources = defaultdict[Train, dict[tuple[str, str], tuple[int, Encode]]](dict)
        encoders: dict[str | None, Train] = {}
        for stage in stages:
            decode = stage.predictions if isinstance(stage, Score) else None
            train = decode.train if isinstance(decode, Decode) else stage
            if not (isinstance(train, Train) and self._caches_states(train)):
                continue
            of_encoder = sources[encoders.setdefault(train.states_key, train)]
            for count, data in self._examples_read(train, decode):
                key = data.read.key, data.truncation.key
                of_encoder[key] = max(count, of_encoder.get(key, (0,))[0]), data
        seconds = disk = 0.0
        for train, splits in sources.items():
            sizes = [(count, self._lengths(data)[0]) for count, data in splits.values()]
            seconds += sum(count * self._encoding(train, lengths) for count, lengths in sizes)
            tokens = sum(count * lengths.mean() for count, lengths in sizes)
            disk += min(4 * ModelSize.of(train).width * tokens, train.settings.state_cache_gb * GB)
        return Cost(seconds / self.speed / _FP32, scratch=disk)

    def _caches_states(self, train: Train) -> bool:
        return bool(train.states_key and train.settings.state_cache_gb and not self.machine.gpus)

    def _examples_read(self, train: Train, decode: Predict | None) -> list[tuple[int, Encode]]:
        """Count the distinct examples of each split that a training, or else its test, reads."""
        if isinstance(decode, Decode):
            return [(self.sizes(decode.split).examples, decode.data)]
        settings = train.settings
        drawn = self._schedule(train)[0] * settings.batch_size * _SEEDS
        limits = (drawn, train.data), (settings.validation_examples or math.inf, train.validation)
        return [(int(min(most, self.sizes(d.read).examples)), d) for most, d in limits if d]

    def core_seconds(self, train: Train) -> float:
        """Estimate the time that a training's steps and validations would take one core."""
        return self._fitting_seconds(train) * self.machine.cores

    def step_seconds(self, train: Train) -> float:
        """Estimate the time of a training's steps, without its validations."""
        settings, (steps, _) = train.settings, self._schedule(train)
        # A frozen weight passes a gradient on, but gets none of its own.
        passes = (2 if train.model.freeze or _has_causal_lora(train) else 3) + settings.recompute
        work = steps * settings.batch_size * passes * self._forward(train, train.data)
        updates = steps * _trained_weights(train) * _UPDATE_COST / self.speed
        return work / self._training_speed(train) + updates

    def launch_seconds(self, train: Train) -> float:
        """Estimate how long the GPUs wait for their hosts, in steps too small to fill them."""
        if not self.machine.gpus:
            return 0
        model, (steps, _) = ModelSize.of(train), self._schedule(train)
        layers = model.decoder_layers + (0 if model.is_causal else model.encoder_layers)
        share = min((train.settings.workers or self.machine.gpus) / self.machine.gpus, 1)
        return max(steps * layers * _LAUNCH_SECONDS * share - self.step_seconds(train), 0)

    def measured_step_seconds(self, train: Train) -> float | None:
        """Time the same at the pace of the stored models of its backbone, if there are any."""
        if (pace := self._seconds_per_token.get(train.pace_key)) is None:
            return None
        return pace * self._schedule(train)[0] * train.step_tokens(self.store)

    @cached_property
    def _seconds_per_token(self) -> dict[str, float]:
        """Measure the pace of the stored models in source tokens, by their `pace_key`."""
        seconds, tokens = defaultdict[str, float](float), defaultdict[str, float](float)
        for key in self.store.children(folder := f"cache/{Train.product}"):
            if (entry := self.store.entry(f"{folder}/{key}")) and entry.metadata["step"]:
                record = entry.metadata
                seconds[record["backbone"]] += record["seconds"]
                tokens[record["backbone"]] += record["step"] * record["step_tokens"]
        return {backbone: seconds[backbone] / tokens[backbone] for backbone in seconds}

    def _training_speed(self, train: Train) -> float:
        if self.machine.gpus:
            return self.speed
        uses_bf16 = train.settings.precision != "fp32" and self.machine.bf16
        return self.speed * (_BF16 if uses_bf16 else _FP32)

    def _fitting_seconds(self, train: Train) -> float:
        seconds, (_, validations) = self.step_seconds(train), self._schedule(train)
        if train.validation and validations:
            passes = (
                validations + 4 * train.network.spec.has_graph_modules
            )  # with the graph's probes
            held_out = self.sizes(train.validation.read).examples
            held_out = min(held_out, train.settings.validation_examples or held_out)
            work = passes * held_out * self._forward(train, train.validation)
            seconds += work / self._training_speed(train)
        return seconds

    def _schedule(self, train: Train) -> tuple[int, int]:
        """Count the steps and the validations."""
        settings = train.completed_settings(self.sizes(train.data.read).examples)
        return settings.steps or 0, validation_count(settings) if train.validation else 0

    def _training(self, train: Train) -> Cost:
        settings, (steps, validations) = train.settings, self._schedule(train)
        stored = 4 * ModelSize.of(train).weights
        changing = 4 * _trained_weights(train)
        kept = 2 * (
            changing if train.hub_backbone else stored
        )  # in the cache, and among the results
        if train.frozen_base:  # in 16 bits, and on a disk with a link to the base
            kept = changing + (0 if self.store.is_local or train.hub_backbone else stored)
        kept += 4 * changing if train.trunk_dir else 0
        checkpoints = min(max(steps - 1, 0) // settings.checkpoint_every, 3)
        return Cost(
            self._fitting_seconds(train) + _TRIAL_SECONDS + _SECONDS_PER_GB * stored / GB,
            (settings.workers or 1) * self.worker_memory(train),
            kept,
            changing * (3 * checkpoints + min(max(validations - 1, 0), 2)),
        )

    def _decoding(self, stage: Decode) -> Cost:
        model, settings = ModelSize.of(stage.train), stage.settings
        count, (source, _) = self.sizes(stage.split).examples, self._lengths(stage.data)
        weights = model.decoder + model.embeddings + model.graph / 2
        batch = max((settings.batch_tokens or CPU_DECODING_TOKENS) / source.mean(), 1)
        token = weights * (2 * settings.beam_size + _READ_COST / batch)
        token += (
            source.mean()
            * model.width
            * model.decoder_layers
            * (4 * settings.beam_size + 2 * _READ_COST)
        )
        work = count * (self._encoding(stage.train, source) + self._written(stage) * token)
        return Cost(work / self.speed / _DECODING, _WORKER_BYTES + 12 * model.weights)

    def _prompting(self, stage: Prompted) -> Cost:
        """Judge by the size of its files, or take it for a model of 400 million weights."""
        size, weights = self.sizes(stage.split), stage.model.weights() or 4e8
        source = np.minimum(size.sources, stage.settings.max_source_tokens or 1024).mean()
        token = weights * (2 + _READ_COST / max(CPU_DECODING_TOKENS / source / 2, 1))
        work = size.examples * (2 * weights * source + self._written(stage) * token)
        return Cost(work / self.speed / _DECODING, _WORKER_BYTES + 10 * weights)

    def _scoring(self, stage: Score) -> Cost:
        columns = 1 + sum(len(metric.columns) for metric in stage.metrics)
        disk = self._row_bytes(stage.split, columns * _SCORE_BYTES)
        if not stage.neural:
            return Cost(disk=disk)
        if not stage.decodes and isinstance(model := stage.predictions, Decode):
            work = self.sizes(stage.split).examples * self._forward(model.train, model.data)
            return Cost(work / self.speed / _FP32, 3 * GB, disk)
        size, token = self.sizes(stage.split), sum(metric.operations for metric in stage.metrics)
        return Cost(size.examples * size.summaries.mean() * token / self.speed, 3 * GB, disk)

    def _written(self, stage: Predict) -> float:
        """Estimate the tokens of one summary."""
        if isinstance(stage, Decode):
            written = 1.3 * self._lengths(stage.train.data)[1].mean()
            return min(max(written, 1.1 * stage.settings.min_length), stage.settings.max_length)
        size = self.sizes(stage.split)
        if isinstance(stage, Baseline) and isinstance(stage.words, int):
            return np.minimum(size.sources, 1.3 * stage.words).mean()
        return (1.3 if isinstance(stage, Prompted) else 1) * size.summaries.mean()

    def _prediction_bytes(self, stage: Predict) -> float:
        token = CHARACTERS_PER_TOKEN + _TEXT_BYTES
        return self._row_bytes(stage.split, self._written(stage) * token)

    def _row_bytes(self, split: Read, row_bytes: float) -> float:
        """Count the disk that one row for each of a split's examples takes."""
        size = self.sizes(split)
        return size.examples * (_ROW_BYTES + row_bytes) + size.shards * _SHARD_BYTES

    def _forward(self, train: Train, data: Encode) -> float:
        """Count the operations of one example's forward pass."""
        model, (source, target) = ModelSize.of(train), self._lengths(data)
        token = 2 * (0.85 * model.decoder + model.embeddings + model.graph / 4)
        token += model.width * model.decoder_layers * (4 * source.mean() + _ELEMENTWISE)
        encoding = self._encoding(train, source)
        if self._caches_states(train):  # what is left reads the states, and the graph's nodes
            encoding = source.mean() * 2 * (0.15 * model.decoder + model.graph / 5)
        return encoding + target.mean() * token

    def _encoding(self, train: Train, source: np.ndarray) -> float:
        model = ModelSize.of(train)
        reach = np.minimum(
            source, train.model.window or train.data.truncation.backbone.family.reach or source
        )
        token = 2 * (model.encoder + 0.15 * model.decoder + model.graph / 5)
        return float(
            np.mean(
                source * (token + model.width * model.encoder_layers * (8 * reach + _ELEMENTWISE))
            )
        )

    def _lengths(self, data: Encode) -> tuple[np.ndarray, np.ndarray]:
        size = self.sizes(data.read)
        source = np.minimum(size.sources, data.truncation.length)
        source = source + np.minimum(_WRITTEN_TOKENS * source, data.graph_tokens or 0)
        prompt = _CHAT_TOKENS if data.truncation.backbone.family.is_causal else 0
        return source + prompt, np.minimum(size.summaries, data.target_length)

    def _tokens(self, read: Read, most: int) -> float:
        size = self.sizes(read)
        return float(size.examples * np.minimum(size.sources, most).mean())
