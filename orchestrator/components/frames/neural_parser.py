"""The neural tagger as a frame parser."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import torch

from graphs import Annotation
from graphs.frames import FrameNet
from graphs.frames.dependents import Tree, read_trees
from graphs.frames.lexicon import Candidate, Predicate
from graphs.frames.parser import LexiconParser, Proposal, Reading
from nets.models.tagger.batches import collate_arguments, collate_targets, collate_words
from nets.models.tagger.examples import Tagged
from nets.models.tagger.model import Tagger
from orchestrator.components.frames.tagger_examples import Columns, Tables

Target = TypeVar("Target", Candidate, Predicate)


class NeuralParser(LexiconParser):
    """The lexicon proposes targets, and a trained tagger scores them and finds their elements."""

    def __init__(self, framenet: FrameNet, tagger: Tagger, tokenizer: Path) -> None:
        super().__init__(framenet)
        self.tagger, self.tables = tagger.eval(), Tables(self.lexicon, tokenizer)

    def read(self, text: str, parse: Annotation) -> Reading:
        return _NeuralReading(self.tagger, self.tables, read_trees(text, parse))


class _NeuralReading(Reading):
    """One block, encoded once. The tagger's heads take a sentence at a time, to bound memory."""

    @torch.inference_mode()
    def __init__(self, tagger: Tagger, tables: Tables, trees: list[Tree]) -> None:
        super().__init__(tables.lexicon, trees)
        self.tagger, self.tables, self.device = tagger, tables, next(tagger.parameters()).device
        self.target_threshold = tagger.architecture.thresholds.target
        self.element_threshold = tagger.architecture.thresholds.element
        self.words = {tree: tables.words(tree) for tree in trees}
        if trees:
            batch = collate_words([self._tagged(tree, {})[0] for tree in trees]).to(self.device)
            sizes = [len(tree.words) for tree in trees]
            encoded = zip(tagger.encode(batch).split(sizes), batch.syntax.split(sizes), strict=True)
            self.encoded = dict(zip(trees, encoded, strict=True))

    @torch.inference_mode()
    def weigh(self, candidates: list[Candidate]) -> list[Candidate]:
        weighed = list(candidates)
        for tree, group in _by_tree(candidates).items():
            batch = collate_targets(self._tagged(tree, self.tables.targets(list(group.values()))))
            odds, frames = self.tagger.targets(*self.encoded[tree], batch.to(self.device))
            sense_chances = iter(frames.exp().tolist())
            target_chances = odds.sigmoid().tolist()
            for (index, candidate), chance in zip(group.items(), target_chances, strict=True):
                senses = [sense._replace(chance=next(sense_chances)) for sense in candidate.senses]
                weighed[index] = candidate._replace(chance=chance, senses=senses)
        return weighed

    @torch.inference_mode()
    def propose(self, predicates: list[Predicate]) -> list[list[Proposal]]:
        proposals: list[list[Proposal]] = [[] for _ in predicates]
        for tree, group in _by_tree(predicates).items():
            indices, columns = list(group), self.tables.arguments(list(group.values()))
            batch = collate_arguments(self._tagged(tree, columns))
            scores, _ = self.tagger.arguments(*self.encoded[tree], batch.to(self.device))
            chances = scores.exp().cpu()
            for span, position in (chances > self.element_threshold).nonzero().tolist():
                index = indices[batch.owners[span]]
                elements = self.lexicon.framenet.elements(predicates[index].frame)
                if position < len(elements):
                    first, last, _ = batch.spans[span].tolist()
                    spans = tree.with_pronoun(first, last + 1, predicates[index].words[0])
                    chance = float(chances[span, position])
                    proposals[index].append(Proposal(chance, elements[position], spans))
        return proposals

    def _tagged(self, tree: Tree, columns: Columns) -> list[Tagged]:
        return [Tagged.from_columns(self.words[tree] | columns)]


def _by_tree(targets: Sequence[Target]) -> dict[Tree, dict[int, Target]]:
    """Group targets by sentence, each under its index in `targets`."""
    groups: dict[Tree, dict[int, Target]] = {}
    for index, target in enumerate(targets):
        groups.setdefault(target.tree, {})[index] = target
    return groups
