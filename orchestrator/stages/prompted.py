"""Summaries from any hub or local model, which is run as it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from orchestrator.components.hub_models import Pretrained
from orchestrator.config.schema import SystemSettings
from orchestrator.data.tally import Tally
from orchestrator.errors import StageError
from orchestrator.stages.predict import Predict, cleaned_for, needs_cleaning
from orchestrator.stages.read import Read
from orchestrator.stages.stage import Stage
from orchestrator.store.cache_store import Entry, Store
from orchestrator.store.fingerprints import fingerprint

if TYPE_CHECKING:
    from nets.generation.prompted import PromptedModel

_LOADED: dict[str, "PromptedModel"] = {}  # the one that this process last used


@dataclass(frozen=True, eq=False)
class Prompted(Predict):
    neural = True
    revision = 1  # the summaries are cleaned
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

    def is_corrected(self, store: Store, shard: int, entry: Entry) -> bool:
        return needs_cleaning(self.read, store, entry) or self._may_reason

    @cached_property
    def _may_reason(self) -> bool:
        """Tell whether its tokenizer or template knows of thoughts, whose tags may be missing."""
        if not self.model.version:
            return False
        files = (self.model.folder / n for n in ("tokenizer_config.json", "chat_template.jinja"))
        texts = (file.read_bytes() for file in files if file.exists())
        return any(b"<think>" in text or b"[THINK]" in text for text in texts)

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
        tally = Tally()
        summaries = cleaned_for(self.read, store, [own.text for own in written], tally)
        changes = {"markers": tally.markers, "respellings": tally.respellings}
        self.save_summaries(store, shard, summaries, **counts, **changes)

    def counts(self, store: Store) -> dict[str, int]:
        return {name: n for name, n in super().counts(store).items() if name != "revision"}

    def notes(self, store: Store) -> list[str]:
        counts, total = self.counts(store), sum(self.read.sizes(store))
        troubles = {
            "cut_sources": "sources were cut to fit its input.",
            "unfinished_summaries": "summaries reached the limit of generate.max_new_tokens.",
        }
        tally = Tally()
        for entry in filter(None, self.stored(store)):
            tally.markers.update(entry.facts.get("markers"))
            tally.respellings.update(entry.facts.get("respellings"))
        return [
            f"{counts[own]:,} of {total:,} {text}" for own, text in troubles.items() if counts[own]
        ] + tally.told()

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
