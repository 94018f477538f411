"""Batched beam search with a length penalty and n-gram blocking."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from nets.data.budget import TokenBudget
from nets.data.examples import Encoded, SpecialTokens
from nets.devices import computing_in, decoding_dtype
from nets.models.summariser import StepDecoder, Summariser
from nets.modules.kernels import packed_linears
from nets.settings import DecodeSettings

# Tokens between checks for finished sources. Each check synchronises with the GPU.
CHECK_EVERY = {"cpu": 1, "cuda": 8}


@torch.no_grad()  # in inference mode, autocast would convert every weight again for each token
def generate(
    model: Summariser,
    examples: Sequence[Encoded],
    settings: DecodeSettings,
    trained_in: str = "float32",
) -> list[list[int]]:
    """Generate the best summary of each example, in the order given."""
    device, summaries = model.device, dict[int, list[int]]()
    dtype = decoding_dtype(trained_in, device)
    packed = packed_linears(model)

    def search(group: list[int]) -> list[list[int]]:
        batch = model.collate([examples[index] for index in group]).to(device)
        with packed, computing_in(dtype, device):
            decoding = model.step_decoder(batch)
            return beam_search(decoding, len(group), model.architecture.tokens, settings, device)

    # A budget that is fitted to memory must hold the beams' own keys and values too.
    fitted = settings.batch_tokens is None and device.type == "cuda"
    beam_tokens = settings.beam_size * settings.max_length if fitted else 0
    copies = settings.beam_size if model.copies_source_to_beams else 1
    budget = TokenBudget.for_decoding(settings.batch_tokens, model, dtype)
    sizes = [copies * len(example.source) + beam_tokens for example in examples]
    for group, best in budget.map(search, sizes):
        summaries.update(zip(group, best, strict=True))
    return [summaries[index] for index in range(len(examples))]


def beam_search(
    model: StepDecoder,
    count: int,
    tokens: SpecialTokens,
    settings: DecodeSettings,
    device: torch.device,
) -> list[list[int]]:
    """Find the best summary of each of `count` sources.

    A source leaves the batch once K finished summaries all outscore its best unfinished one.
    """
    beams = settings.beam_size
    log_probs = model.start()  # [B, K, V]; until the first choice, each source has one beam
    alive = list(range(count))
    scores = torch.zeros(count, 1, device=device)  # [B, K]
    history = torch.zeros(count, 1, 0, dtype=torch.long, device=device)  # [B, K, T]
    finished, summaries = _Finished(count, beams, tokens.end, device), dict[int, list[int]]()
    check_every = CHECK_EVERY["cpu" if device.type == "cpu" else "cuda"]

    for length in range(1, settings.max_length + 1):
        if length <= settings.min_length:
            log_probs[..., tokens.end] = -torch.inf
        block_repeats(log_probs, history, settings.block_ngrams)
        # Each beam has one end token, so the best 2K candidates include K that continue.
        scores, parents, words = _best(scores, log_probs, 2 * beams)  # [B, 2K]
        history = torch.cat([_pick(history, parents), words[..., None]], dim=2)
        penalty = _length_penalty(length, tokens, settings)

        ended = (words == tokens.end) | (length == settings.max_length)
        outcomes = (scores.double() / penalty).masked_fill(~ended, -torch.inf)
        finished.add(outcomes[:, :beams], history)
        scores, kept = scores.masked_fill(ended, -torch.inf).topk(min(beams, scores.shape[1]))
        history = _pick(history, kept)
        rows = parents.gather(1, kept) + _rows(len(alive), device) * log_probs.shape[1]

        finished.close_unless_beaten_by(scores[:, 0] / penalty)

        sources = None
        if length % check_every == 0 or length == settings.max_length:
            closed = finished.read()
            summaries |= {alive[row]: summary for row, summary in closed.items()}
            if len(closed) == len(alive):
                break
            if closed:
                open_rows = [row for row in range(len(alive)) if row not in closed]
                alive, sources = (
                    [alive[row] for row in open_rows],
                    torch.tensor(open_rows).to(device),
                )
                scores, history, rows = scores[sources], history[sources], rows[sources]
                finished.keep(sources)
        model.reorder(rows.flatten(), sources)
        log_probs = model.step(history[..., -1])

    return [summaries[source] for source in range(count)]


def _length_penalty(length: int, tokens: SpecialTokens, settings: DecodeSettings) -> float:
    if settings.length_form == "gnmt":
        return ((5 + length) / 6) ** settings.length_penalty
    # transformers also counts the tokens that it forces after the first.
    return (length + len(tokens.prefix[1:])) ** settings.length_penalty


def block_repeats(log_probs: Tensor, history: Tensor, size: int) -> None:
    """Forbid, in place, each token that would repeat an n-gram of its own beam."""
    length = history.shape[2]
    if size == 0 or length < size:
        return
    ngrams = history.unfold(2, size, 1)  # [B, K, n-grams, n]
    repeats = (ngrams[..., :-1] == history[:, :, None, length - size + 1 :]).all(dim=-1)
    log_probs.scatter_add_(2, ngrams[..., -1], torch.where(repeats, -torch.inf, 0.0))


def _best(scores: Tensor, log_probs: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Find the best continuations of each source: their scores, parent beams and tokens."""
    word_scores, words = log_probs.topk(min(count, log_probs.shape[2]))
    totals = (scores[..., None] + word_scores).flatten(1)
    totals, picked = totals.topk(min(count, totals.shape[1]))
    return totals, picked // word_scores.shape[2], words.flatten(1).gather(1, picked)


def _rows(count: int, device: torch.device) -> Tensor:
    return torch.arange(count, device=device)[:, None]


def _pick(history: Tensor, beams: Tensor) -> Tensor:
    return history[_rows(len(history), history.device), beams]


class _Finished:
    """Each source's K best finished scores and its best summary, kept on the device."""

    def __init__(self, count: int, beams: int, end: int, device: torch.device) -> None:
        self.end = end
        self.scores = torch.full((count, beams), -torch.inf, dtype=torch.float64, device=device)
        self.best = torch.zeros(count, 0, dtype=torch.long, device=device)  # [B, T]
        self.open = torch.ones(count, 1, dtype=torch.bool, device=device)

    def add(self, scores: Tensor, history: Tensor) -> None:
        """Record the scores of the first beams of `history`, which are −∞ if unfinished."""
        scores = scores.masked_fill(~self.open, -torch.inf)
        top, beam = scores.max(dim=1, keepdim=True)
        earlier = F.pad(self.best, (0, 1), value=self.end)
        self.best = torch.where(top > self.scores[:, :1], _pick(history, beam)[:, 0], earlier)
        self.scores = torch.cat([self.scores, scores], dim=1).topk(self.scores.shape[1]).values

    def close_unless_beaten_by(self, leading: Tensor) -> None:
        self.open &= leading[:, None] > self.scores[:, -1:]

    def read(self) -> dict[int, list[int]]:
        """Fetch the summary of each closed row, with one synchronisation."""
        rows = torch.cat([self.open, self.best], dim=1).cpu().tolist()
        return {
            row: [token for token in summary if token != self.end]
            for row, (is_open, *summary) in enumerate(rows)
            if not is_open
        }

    def keep(self, sources: Tensor) -> None:
        self.scores = self.scores[sources]
        self.best = self.best[sources]
        self.open = self.open[sources]
