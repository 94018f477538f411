"""Batched beam search with a length penalty and n-gram blocking."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from nets.data.examples import Encoded, SpecialTokens
from nets.data.padding import within_budget
from nets.generation.cache import CachedDecoder
from nets.models.seq2seq import Seq2Seq
from nets.modules.kernels import packed_linears
from nets.settings import DecodeSettings


class StepDecoder(Protocol):
    def step(self, tokens: Tensor) -> Tensor: ...
    def reorder(self, rows: Tensor, sources: Tensor | None) -> None: ...


@torch.inference_mode()
def generate(
    model: Seq2Seq, examples: Sequence[Encoded], settings: DecodeSettings
) -> list[list[int]]:
    """Generate the best summary of each example, in the order given."""
    device, found = model.decoder.embedding.device, dict[int, list[int]]()
    packed = packed_linears(device)
    for group in within_budget([len(e.source) for e in examples], settings.batch_tokens):
        batch = model.collate([examples[index] for index in group]).to(device)
        with packed:
            decoding = CachedDecoder(model.decoder, model.encode(batch))
            best = beam_search(decoding, len(group), model.architecture.tokens, settings, device)
        found.update(zip(group, best, strict=True))
    return [found[index] for index in range(len(examples))]


def beam_search(
    model: StepDecoder,
    count: int,
    tokens: SpecialTokens,
    settings: DecodeSettings,
    device: torch.device,
) -> list[list[int]]:
    """Run beam search. A source leaves once K finished summaries all outscore its best open one."""
    beams = settings.beam_size
    for token in tokens.prefix:  # one beam serves until the first choice
        following = model.step(torch.full((count, 1), token, device=device))  # [B, K, V]
    alive = list(range(count))
    scores = torch.zeros(count, 1, device=device)  # [B, K]
    history = torch.zeros(count, 1, 0, dtype=torch.long, device=device)  # [B, K, T]
    finished = [_Hypotheses(beams) for _ in alive]

    for length in range(1, settings.max_length + 1):
        if length <= settings.min_length:
            following[..., tokens.end] = -torch.inf
        block_repeats(following, history, settings.block_ngrams)
        # Each beam ends in one way only, so 2K candidates hold K that go on.
        scores, parents, words = _best(scores, following, 2 * beams)  # [B, 2K]
        history = torch.cat([_pick(history, parents), words[..., None]], dim=2)
        penalty = ((5 + length) / 6) ** settings.length_penalty

        ended = (words == tokens.end) | (length == settings.max_length)
        for row, beam in ended[:, :beams].nonzero().tolist():
            score = scores[row, beam].item() / penalty
            finished[alive[row]].add(score, history[row, beam].tolist())
        scores, kept = scores.masked_fill(ended, -torch.inf).topk(min(beams, scores.shape[1]))
        history = _pick(history, kept)
        rows = parents.gather(1, kept) + _rows(len(alive), device) * following.shape[1]

        leading = (scores[:, 0] / penalty).tolist()
        going = [row for row, source in enumerate(alive) if finished[source].admits(leading[row])]
        if not going:
            break
        sources = None if len(going) == len(alive) else torch.tensor(going, device=device)
        if sources is not None:
            alive = [alive[row] for row in going]
            scores, history, rows = scores[sources], history[sources], rows[sources]
        model.reorder(rows.flatten(), sources)
        following = model.step(history[..., -1])

    return [[token for token in done.best() if token != tokens.end] for done in finished]


def block_repeats(following: Tensor, history: Tensor, size: int) -> None:
    """Forbid, in place, each token that would repeat an n-gram of its own beam."""
    length = history.shape[2]
    if size == 0 or length < size:
        return
    ngrams = history.unfold(2, size, 1)  # [B, K, n-grams, n]
    repeats = (ngrams[..., :-1] == history[:, :, None, length - size + 1 :]).all(dim=-1)
    following.scatter_add_(2, ngrams[..., -1], torch.where(repeats, -torch.inf, 0.0))


def _best(scores: Tensor, following: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Find the best continuations of each source: their scores, parent beams and tokens."""
    each, words = following.topk(min(count, following.shape[2]))
    totals = (scores[..., None] + each).flatten(1)
    totals, picked = totals.topk(min(count, totals.shape[1]))
    return totals, picked // each.shape[2], words.flatten(1).gather(1, picked)


def _rows(count: int, device: torch.device) -> Tensor:
    return torch.arange(count, device=device)[:, None]


def _pick(history: Tensor, beams: Tensor) -> Tensor:
    return history[_rows(len(history), history.device), beams]


class _Hypotheses:
    """The best finished summaries of one source."""

    def __init__(self, size: int) -> None:
        self.size, self.summaries = size, list[tuple[float, list[int]]]()

    def admits(self, score: float) -> bool:
        return score > (self.summaries[-1][0] if len(self.summaries) == self.size else -torch.inf)

    def add(self, score: float, tokens: list[int]) -> None:
        if self.admits(score):
            self.summaries = sorted([*self.summaries, (score, tokens)], reverse=True)[: self.size]

    def best(self) -> list[int]:
        return self.summaries[0][1] if self.summaries else []
