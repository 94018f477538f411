"""Summarise with an unmodified transformers model: an encoder-decoder, or a causal model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from nets.data.budget import TokenBudget
from nets.data.prompts import around_source, causal_prompt, with_source_named
from nets.data.special_tokens import SpecialTokenEscape
from nets.devices import best_device
from nets.modules.kernels import packed_linears

UNSTATED_LIMIT = 4096  # tokens, for a model that states none
_OPENING_TAGS = ("<think>", "[THINK]")
_THOUGHT_TAGS = (*_OPENING_TAGS, "</think>", "[/THINK]")
_MAX_TOKEN_CHARACTERS = 50  # on average; spares tokenising a whole book to keep its start


@dataclass(frozen=True)
class Written:
    """A generated summary."""

    text: str
    is_truncated: bool  # its source was truncated
    is_unfinished: bool  # it reached the limit on new tokens


class PromptedModel:
    """Puts each source into a prompt, and calls the model's `generate`."""

    def __init__(
        self,
        folder: Path,
        prompt: str | None,
        length: int | None,
        options: Mapping[str, Any],
        default_new_tokens: int,
        *,
        trust_remote_code: bool = False,
    ) -> None:
        """Load the model, which then reads at most `length` tokens.

        `options` go to `generate`. `default_new_tokens` limits a summary if neither they nor the
        model do.
        """
        trust, device = {"trust_remote_code": trust_remote_code}, best_device()
        config = AutoConfig.from_pretrained(folder, **trust)
        self.tokenizer = tokenizer = AutoTokenizer.from_pretrained(folder, **trust)
        self.is_causal, self.escape = not config.is_encoder_decoder, SpecialTokenEscape(tokenizer)
        auto = AutoModelForCausalLM if self.is_causal else AutoModelForSeq2SeqLM
        dtype = torch.float32 if device.type == "cpu" else "auto"
        self.model = auto.from_pretrained(folder, dtype=dtype, **trust).to(device).eval()
        self.kernels = packed_linears(self.model)
        self.options = self._options(options, default_new_tokens)
        self.budget = TokenBudget.for_decoding(None, self.model, self.model.dtype)

        self.chats = self.is_causal and bool(tokenizer.chat_template)
        prompt = self._default_prompt() if prompt is None else prompt
        self.around_source = around_source(
            with_source_named(prompt), "\n\n" if self.is_causal else " "
        )
        self.limit = self._limit(length)
        if (least := len(self._tokens("a"))) > self.limit:
            raise ValueError(
                f"its prompt takes {least - 1:,} tokens, and it reads {max(self.limit, 0):,} at "
                "most. Shorten the prompt, raise max_source_tokens or lower generate.max_new_tokens"
            )
        # Count the tokens that follow the source, as the common suffix of two different inputs.
        backwards = zip(self._tokens("a")[::-1], self._tokens("b")[::-1], strict=False)
        self.suffix_length = len(list(takewhile(lambda pair: pair[0] == pair[1], backwards)))
        # A template may open a block of reasoning, which the model then continues.
        prompt_text = tokenizer.decode(self._tokens("a")).rstrip()
        self.opening_tag = next(filter(prompt_text.endswith, _OPENING_TAGS), "")
        added = tokenizer.added_tokens_decoder.items()
        self.thought_tags = {
            n: token.content for n, token in added if token.content in _THOUGHT_TAGS
        }

    def encode(self, source: str) -> tuple[list[int], bool]:
        """Tokenise the prompt with a source in it, and tell whether the source was truncated."""
        head = source[: _MAX_TOKEN_CHARACTERS * self.limit]
        ids = self._tokens(self.escape(head))
        if len(ids) <= self.limit:
            return ids, len(head) < len(source)
        suffix = ids[len(ids) - self.suffix_length :]
        return ids[: self.limit - self.suffix_length] + suffix, True

    def summarize(self, sources: Sequence[str]) -> list[Written]:
        inputs = list(map(self.encode, sources))
        beams = self.options.get("num_beams") or self.model.generation_config.num_beams or 1
        generated: dict[int, list[int]] = {}
        for group, rows in self.budget.map(
            lambda group: self._generate([inputs[n][0] for n in group]),
            [beams * len(ids) for ids, _ in inputs],
        ):
            generated.update(zip(group, rows, strict=True))
        ends = self.options.get("eos_token_id", self.model.generation_config.eos_token_id)
        ends = ends if isinstance(ends, list) else [ends]
        forced = self.options.get(
            "forced_eos_token_id", self.model.generation_config.forced_eos_token_id
        )
        longest = self.options["max_new_tokens"]
        if forced is not None:
            longest -= 1  # the last token is an end, even if the summary is unfinished
        summaries = []
        for number, (_, is_truncated) in enumerate(inputs):
            ids = list(takewhile(lambda token: token not in ends, generated[number]))
            summaries.append(Written(self.decode(ids), is_truncated, len(ids) >= longest))
        return summaries

    def decode(self, ids: list[int]) -> str:
        """Skip special tokens, but not the tags that tell a model's thoughts from its answer."""
        pieces = [
            tag or self.tokenizer.decode(list(run), skip_special_tokens=True)
            for tag, run in groupby(ids, self.thought_tags.get)
        ]
        return "".join([self.opening_tag, *pieces]).strip()

    @torch.no_grad()
    def _generate(self, rows: list[list[int]]) -> list[list[int]]:
        width, ids, masks = max(map(len, rows)), [], []
        for row in rows:
            gap = width - len(row)
            # A repetition penalty counts padding too, so pad with a token that the row already has.
            ids.append(row[:1] * gap + row if self.is_causal else row + row[-1:] * gap)
            mask = [1] * len(row) + [0] * gap
            masks.append(mask[::-1] if self.is_causal else mask)
        input_ids = torch.tensor(ids, device=self.model.device)
        attention_mask = torch.tensor(masks, device=self.model.device)
        with self.kernels:
            output = self.model.generate(input_ids, attention_mask=attention_mask, **self.options)
        return output[:, width if self.is_causal else 1 :].tolist()

    def _tokens(self, source: str) -> list[int]:
        text = source.join(self.around_source)
        if self.chats:
            message = {"role": "user", "content": text}
            text = self.tokenizer.apply_chat_template(
                [message], add_generation_prompt=True, tokenize=False
            )
        return self.tokenizer(text, add_special_tokens=not self.chats, verbose=False)["input_ids"]

    def _options(self, given: Mapping[str, Any], default_new_tokens: int) -> dict[str, Any]:
        """Complete the options of `generate`. Sampling is off by default, so results repeat."""
        options = {"do_sample": False, **given}
        # `max_length` would count a causal model's padded prompt, so it becomes `max_new_tokens`.
        # For an encoder-decoder it counts the start token.
        max_length = options.pop("max_length", None)
        requested, stated = options.get("max_new_tokens"), None
        if max_length and not requested:
            requested = max_length if self.is_causal else max_length - 1
        if not self.is_causal:
            config = self.model.generation_config
            stated = config.max_new_tokens or (config.max_length or 1) - 1
        return options | {
            "max_new_tokens": requested or stated or default_new_tokens,
            "max_length": None,
            "num_return_sequences": 1,
        }

    def _default_prompt(self) -> str:
        if self.is_causal:
            return causal_prompt(chats=self.chats)
        tasks = getattr(self.model.config, "task_specific_params", None) or {}
        return tasks.get("summarization", {}).get("prefix", "")

    def _limit(self, requested: int | None) -> int:
        """Count the tokens that the model reads, of the prompt and the source together."""
        config = self.model.config.get_text_config()
        keys = "max_encoder_position_embeddings", "max_position_embeddings"
        positions = next(filter(None, (getattr(config, key, None) for key in keys)), None)
        if positions:
            room = positions - self.options["max_new_tokens"] if self.is_causal else positions
            return min(requested or room, room)
        stated = self.tokenizer.model_max_length
        return requested or (stated if stated < 1e6 else UNSTATED_LIMIT)
