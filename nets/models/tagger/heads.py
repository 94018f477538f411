"""The tagger's heads. Each adds a correction, small at first, to the lexicon's log priors."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from nets.models.tagger import syntax
from nets.models.tagger.batches import OVERLAPS, Arguments, Targets
from nets.models.tagger.examples import CATEGORIES
from nets.models.tagger.settings import Inventory, TaggerSettings

ROLE_WIDTH = 96
SPAN_WIDTH = 32
# Exponentials stay clear of overflow, and of subnormal numbers, which are many times slower.
SCORE_RANGE = -30.0, 50.0


class Features(nn.Module):
    """The sum of one embedding for each of several categories."""

    offsets: Tensor

    def __init__(self, sizes: list[int], width: int, spread: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(spread * torch.randn(sum(sizes), width))
        self.register_buffer("offsets", torch.tensor([0, *sizes[:-1]]).cumsum(0), persistent=False)

    def forward(self, categories: Tensor) -> Tensor:
        rows = (categories + self.offsets).view(-1, len(self.offsets))
        summed = F.embedding_bag(rows, self.weight, mode="sum")
        return summed.view(*categories.shape[:-1], self.weight.shape[1])


class TargetHead(nn.Module):
    """Predicts whether each candidate is a target, and which of its frames it evokes."""

    def __init__(self, encoded: int, settings: TaggerSettings, inventory: Inventory) -> None:
        super().__init__()
        width = settings.width
        self.read = nn.Linear(encoded, 2 * width)
        self.syntax = Features([CATEGORIES] * 2, 2 * width, 0.1)
        self.kinds = Features([CATEGORIES] * 2, width, 0.1)
        self.prior = nn.Linear(1, width)
        self.target = nn.Linear(width, 1)
        self.frames = Features([inventory.frames], width, 0.01)
        self.trust = nn.Parameter(torch.tensor([0.8, 0.8]))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, states: Tensor, tags: Tensor, batch: Targets) -> tuple[Tensor, Tensor]:
        """Compute [C] log-odds of being a target, and [F] log-probabilities of the frames."""
        first, last, head = batch.words.unbind(-1)
        read = self.read((states[first] + states[last]) / 2) + self.syntax(tags[head])
        target, frame = read.chunk(2, -1)
        target = target + self.kinds(batch.kinds) + self.prior(batch.priors[:, None] / 4)
        odds = self.target(self.dropout(F.gelu(target)))[:, 0] + self.trust[0] * batch.priors

        fit = self.dropout(frame)[batch.candidates] * self.frames(batch.frames[:, None])
        scores = fit.sum(-1) + self.trust[1] * batch.frame_priors
        scores = scores.clamp(*SCORE_RANGE)
        totals = torch.zeros_like(odds).index_add(0, batch.candidates, scores.exp())
        return odds, scores - totals[batch.candidates].log()


class ArgumentHead(nn.Module):
    """For each element of each predicate, one softmax over all spans and no span at all.

    A span's score is a sum over its first, last and highest word, so the many spans cost little.
    """

    def __init__(self, encoded: int, settings: TaggerSettings, inventory: Inventory) -> None:
        super().__init__()
        width = settings.width
        self.word = nn.Linear(encoded, width)
        self.syntax = Features([CATEGORIES] * 2, width, 0.2)
        self.target = nn.Linear(width, 2 * width)
        self.frames = Features([inventory.frames], width, 0.05)
        self.places = Features([syntax.PATHS, syntax.DISTANCES, CATEGORIES], width, 0.2)
        self.hint = nn.Linear(1, width, bias=False)
        self.context = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.mix = nn.Linear(width + width // 2 * 2, width)
        self.ends = nn.Linear(width, 3 * (ROLE_WIDTH + SPAN_WIDTH))
        # Most of what a role means comes with its name, which rare frames share with common ones.
        self.roles = Features([inventory.labels, inventory.names, 2], ROLE_WIDTH, 0.02)
        self.shapes = Features([syntax.SHAPES, OVERLAPS, CATEGORIES], SPAN_WIDTH, 0.2)
        self.span = nn.Linear(SPAN_WIDTH, 1)
        self.unfilled = nn.Linear(width, ROLE_WIDTH)
        self.trust = nn.Parameter(torch.tensor([0.5, 0.6, 0.3]))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, states: Tensor, tags: Tensor, batch: Arguments) -> tuple[Tensor, Tensor]:
        """Compute log-probabilities that [Q, R] a span fills a role, and that [P, R] none does."""
        words = self._words(self.word(states) + self.syntax(tags), batch)  # [P, L, D]
        predicates, longest, _ = words.shape
        roles = self.roles(batch.roles)  # [P, R, ROLE_WIDTH]
        ends = self.ends(words).view(predicates, 3 * longest, -1)
        fits = (ends[..., :ROLE_WIDTH] @ roles.mT).view(predicates, longest, 3, -1)
        fits = fits + F.pad(self.trust[0] * batch.word_hints[:, :, None], (0, 0, 2, 0))
        parts = torch.cat([fits.flatten(1, 2), ends[..., ROLE_WIDTH:]], -1).flatten(0, 1)

        rows = 3 * (batch.owners[:, None] * longest + batch.spans)
        summed = F.embedding_bag(rows + torch.arange(3, device=rows.device), parts, mode="sum")
        fit, span = summed.split([roles.shape[1], SPAN_WIDTH], -1)
        scores = fit + self.span(F.relu(span + self.shapes(batch.shapes)))
        scores = (scores + self.trust[1] * batch.span_hints).clamp(*SCORE_RANGE)

        heads = batch.heads - batch.words[:, 0]  # counted within each sentence
        targets = words[torch.arange(predicates, device=words.device), heads]  # [P, D]
        unfilled = (roles @ self.unfilled(targets)[..., None])[..., 0]
        # The first term offsets the number of spans, which grows as the square of the length.
        unfilled = unfilled + 2 * batch.lengths[:, None].log() - self.trust[2] * batch.role_priors
        unfilled = unfilled.clamp(*SCORE_RANGE)
        totals = unfilled.exp().index_add(0, batch.owners, scores.exp()).log()
        return scores - totals.index_select(0, batch.owners), unfilled - totals

    def _words(self, states: Tensor, batch: Arguments) -> Tensor:
        """Encode each sentence once for each of its predicates, conditioned on that predicate."""
        scale, shift = self.target(states[batch.heads])[:, None].chunk(2, -1)
        words = F.embedding(batch.words, states) * (1 + scale.tanh()) + shift
        words = words + self.frames(batch.frames[:, None, None]) + self.places(batch.places)
        words = words + self.hint(batch.word_hints.amax(-1, keepdim=True) / 10)
        packed = pack_padded_sequence(words, batch.lengths.cpu(), True, enforce_sorted=False)
        mixed = self.mix(torch.cat([packed.data, self.context(packed)[0].data], -1))
        return pad_packed_sequence(packed._replace(data=self.dropout(F.gelu(mixed))), True)[0]
