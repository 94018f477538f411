"""Any model of transformers as a summariser, as it is: an encoder-decoder, or a chat model."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from nets.data.budget import TokenBudget
from nets.data.special_tokens import SpecialTokenEscape
from nets.devices import best_device
from nets.modules.kernels import packed_linears

INSTRUCTION = "Summarize the following text."
UNSTATED_LIMIT = 4096  # tokens, for a model that states none
MOST_PACKED = 1e9  # weights; packing is quicker on a CPU, and holds each twice
_OTHER_PLACE = re.compile(r"\{(?:source|text|documents?|article|input)\}", re.IGNORECASE)
_THOUGHT_TAGS = ("<think>", "</think>", "[THINK]", "[/THINK]")
_MOST_CHARACTERS = 50  # of a token, on average; so a book is not tokenised to keep its head


@dataclass(frozen=True)
class Written:
    text: str
    is_cut: bool  # its source
    is_unfinished: bool  # it reached the limit on new tokens


class PromptedModel:
    def __init__(
        self,
        folder: Path,
        prompt: str | None,
        length: int | None,
        options: Mapping[str, Any],
        written: int,
        *,
        trust_remote_code: bool = False,
    ) -> None:
        """`options` are `generate`'s. `written` limits a summary if nothing else does."""
        trust, device = {"trust_remote_code": trust_remote_code}, best_device()
        config = AutoConfig.from_pretrained(folder, **trust)
        self.tokenizer = tokenizer = AutoTokenizer.from_pretrained(folder, **trust)
        self.is_causal, self.escape = not config.is_encoder_decoder, SpecialTokenEscape(tokenizer)
        auto = AutoModelForCausalLM if self.is_causal else AutoModelForSeq2SeqLM
        numbers = torch.float32 if device.type == "cpu" else "auto"
        self.model = auto.from_pretrained(folder, dtype=numbers, **trust).to(device).eval()
        is_small = self.model.num_parameters() < MOST_PACKED
        self.kernels = packed_linears(device) if is_small else nullcontext()
        self.options = self._options(options, written)
        self.budget = TokenBudget.for_decoding(None, self.model, self.model.dtype)

        self.chats = self.is_causal and bool(tokenizer.chat_template)
        prompt = self._default_prompt() if prompt is None else prompt
        self.parts = (
            prompt.split("{source}", 1)
            if "{source}" in prompt
            else _OTHER_PLACE.split(prompt, maxsplit=1)
        )
        if len(self.parts) == 1:
            gap = "\n\n" if self.is_causal else " "
            self.parts = [self.parts[0] + gap * bool(self.parts[0][-1:].strip()), ""]
        self.limit = self._limit(length)
        if (least := len(self._tokens("a"))) > self.limit:
            raise ValueError(
                f"its prompt takes {least - 1:,} tokens, and it reads {max(self.limit, 0):,} at "
                "most. Shorten the prompt, raise max_source_tokens or lower generate.max_new_tokens"
            )
        # What follows a source: the rest of the prompt and of the template.
        backwards = zip(self._tokens("a")[::-1], self._tokens("b")[::-1], strict=False)
        self.ending = len(list(takewhile(lambda pair: pair[0] == pair[1], backwards)))
        # A template may open a block of thoughts, which the model then goes on with.
        prompt_text = tokenizer.decode(self._tokens("a")).rstrip()
        self.opening = next((tag for tag in _THOUGHT_TAGS[::2] if prompt_text.endswith(tag)), "")
        added = tokenizer.added_tokens_decoder.items()
        self.thought_tags = {
            n: token.content for n, token in added if token.content in _THOUGHT_TAGS
        }

    def encode(self, source: str) -> tuple[list[int], bool]:
        """Put a source into the prompt, and tell whether its end had to go."""
        head = source[: _MOST_CHARACTERS * self.limit]
        ids = self._tokens(self.escape(head))
        if len(ids) <= self.limit:
            return ids, len(head) < len(source)
        return ids[: self.limit - self.ending] + ids[len(ids) - self.ending :], True

    def summarize(self, sources: Sequence[str]) -> list[Written]:
        inputs = list(map(self.encode, sources))
        beams = self.options.get("num_beams") or self.model.generation_config.num_beams or 1
        found: dict[int, list[int]] = {}
        for group, rows in self.budget.map(
            lambda group: self._generate([inputs[n][0] for n in group]),
            [beams * len(ids) for ids, _ in inputs],
        ):
            found.update(zip(group, rows, strict=True))
        ends = self.options.get("eos_token_id", self.model.generation_config.eos_token_id)
        ends = ends if isinstance(ends, list) else [ends]
        forced = self.options.get(
            "forced_eos_token_id", self.model.generation_config.forced_eos_token_id
        )
        most, summaries = self.options["max_new_tokens"] - (forced is not None), []
        for number, (_, is_cut) in enumerate(inputs):
            ids = list(takewhile(lambda token: token not in ends, found[number]))
            summaries.append(Written(self.decode(ids), is_cut, len(ids) >= most))
        return summaries

    def decode(self, ids: list[int]) -> str:
        """Skip special tokens, but not the tags that tell a model's thoughts from its answer."""
        pieces = [
            tag or self.tokenizer.decode(list(run), skip_special_tokens=True)
            for tag, run in groupby(ids, self.thought_tags.get)
        ]
        return "".join([self.opening, *pieces]).strip()

    @torch.no_grad()
    def _generate(self, rows: list[list[int]]) -> list[list[int]]:
        width, ids, masks = max(map(len, rows)), [], []
        for row in rows:
            gap = width - len(row)
            # A repetition penalty counts padding too, so that is a token which the row has anyway.
            ids.append(row[:1] * gap + row if self.is_causal else row + row[-1:] * gap)
            mask = [1] * len(row) + [0] * gap
            masks.append(mask[::-1] if self.is_causal else mask)
        tensors = [torch.tensor(own, device=self.model.device) for own in (ids, masks)]
        with self.kernels:
            written = self.model.generate(tensors[0], attention_mask=tensors[1], **self.options)
        return written[:, width if self.is_causal else 1 :].tolist()

    def _tokens(self, source: str) -> list[int]:
        text = source.join(self.parts)
        if self.chats:
            message = {"role": "user", "content": text}
            text = self.tokenizer.apply_chat_template(
                [message], add_generation_prompt=True, tokenize=False
            )
        return self.tokenizer(text, add_special_tokens=not self.chats, verbose=False)["input_ids"]

    def _options(self, given: Mapping[str, Any], written: int) -> dict[str, Any]:
        """Keep the model's own settings, but never sample unasked, for a result must repeat."""
        own, options = self.model.generation_config, {"do_sample": False, **given}
        # `max_length` would count a causal model's padded prompt.
        length = options.pop("max_length", None)
        stated = None if self.is_causal else own.max_new_tokens or (own.max_length or 1) - 1
        most = options.get("max_new_tokens") or (length and length - (not self.is_causal))
        return options | {
            "max_new_tokens": most or stated or written,
            "max_length": None,
            "num_return_sequences": 1,
        }

    def _default_prompt(self) -> str:
        if self.is_causal:
            return INSTRUCTION + "\n\n{source}" + "\n\nSummary:" * (not self.chats)
        tasks = getattr(self.model.config, "task_specific_params", None) or {}
        return tasks.get("summarization", {}).get("prefix", "")

    def _limit(self, asked: int | None) -> int:
        """Count the tokens that it reads, of the prompt and the source together."""
        config = self.model.config.get_text_config()
        keys = "max_encoder_position_embeddings", "max_position_embeddings"
        positions = next(filter(None, (getattr(config, key, None) for key in keys)), None)
        if positions:
            room = positions - self.options["max_new_tokens"] if self.is_causal else positions
            return min(asked or room, room)
        stated = self.tokenizer.model_max_length
        return asked or (stated if stated < 1e6 else UNSTATED_LIMIT)
