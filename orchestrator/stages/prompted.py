"""Summaries from any hub or local model, which is run as it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from orchestrator.config.schema import SystemSettings
from orchestrator.errors import StageError
from orchestrator.resources.pretrained import Pretrained
from orchestrator.stages.predict import Predict
from orchestrator.stages.read import Read
from orchestrator.stages.stage import Stage
from orchestrator.storage.fingerprints import fingerprint
from orchestrator.storage.store import Store

if TYPE_CHECKING:
    from nets.generation.prompted import PromptedModel

_LOADED: dict[str, "PromptedModel"] = {}  # the one that this process last used


@dataclass(frozen=True, eq=False)
class Prompted(Predict):
    neural = True
    name: str
    model: Pretrained
    settings: SystemSettings
    longest_summary: int  # in tokens, unless the settings or the model give a limit
    read: Read

    def inputs(self) -> Sequence[Stage]:
        return [self.read]

    def identity(self) -> Any:
        own = self.settings
        return self.model.key, own.prompt, own.max_source_tokens, own.generate, self.longest_summary

    @cached_property
    def extra_memory(self) -> float:
        return 8 * (self.model.weights() or 0)  # in fp32, and a packed copy or its activations

    def compute(self, store: Store, shard: int) -> None:
        import torch

        from nets.data.budget import TooLargeError

        sources = ["\n\n".join(own.documents) for own in self.read.examples(store, shard)]
        try:
            model = self._loaded()
            torch.manual_seed(shard)  # for a user who asks for sampling
            written = model.summarize(sources)
        except TooLargeError:
            raise self._failure(
                "one source does not fit in memory. Lower max_source_tokens"
            ) from None
        except (ValueError, TypeError, ImportError) as error:  # as transformers refuses a setting
            raise self._failure(" ".join(str(error).split())[:400].rstrip(".")) from error
        counts = {
            "cut_sources": sum(own.is_cut for own in written),
            "unfinished_summaries": sum(own.is_unfinished for own in written),
        }
        self.save_summaries(store, shard, [own.text for own in written], **counts)

    def notes(self, store: Store) -> list[str]:
        counts, total = self.counts(store), sum(self.read.sizes(store))
        troubles = {
            "cut_sources": "sources were cut to fit its input.",
            "unfinished_summaries": "summaries reached the limit of generate.max_new_tokens.",
        }
        return [
            f"{counts[own]:,} of {total:,} {text}" for own, text in troubles.items() if counts[own]
        ]

    def _loaded(self) -> "PromptedModel":
        from nets.generation.prompted import PromptedModel

        own = self.settings
        if (key := fingerprint(self.identity())) not in _LOADED:
            _LOADED.clear()
            with self.model.reading() as folder:
                parts = own.prompt, own.max_source_tokens, own.generate, self.longest_summary
                model = PromptedModel(folder, *parts, trust_remote_code=own.trust_remote_code)
            _LOADED[key] = model
        return _LOADED[key]

    def _failure(self, problem: str) -> StageError:
        return StageError(f"evaluate.systems.{self.name}: {problem}.")
