"""Write a graph into a model's input, for `model.kind: linearized`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from graphs import SemanticGraph
from graphs.linearize import linearize
from nets.settings import Augmentation
from orchestrator.components.builders import AnyGraph
from orchestrator.components.builders.model_graphs import ModelGraph
from orchestrator.components.user_code import UserCode

if TYPE_CHECKING:
    from nets.data.tokenizer import Source

VERSION = 1  # of the built-in form


@dataclass(frozen=True)
class Linearizer:
    """Applies an arm's control to a graph, and then writes it out."""

    max_tokens: int
    code: UserCode | None = None  # a user's function, in place of the built-in form
    control: Augmentation | None = None
    seed: int = 0

    def under(self, control: Augmentation, seed: int) -> "Linearizer":
        control = Augmentation(control.nodes, control.edges)
        return replace(self, control=control, seed=seed if control.is_drawn else 0)

    def identity(self) -> Any:
        form = self.code.digest if self.code else VERSION
        return form, self.max_tokens, self.control, self.seed

    def text(
        self, built: AnyGraph, texts: Sequence[str], source: "Source", attributes: Collection[str]
    ) -> str:
        """Write all of a graph. `source` is the model's input without it."""
        control = self.control or Augmentation()
        if not isinstance(built, SemanticGraph):
            seen = ModelGraph.of(built, texts, source, ["node_labels"], control, self.seed)
            return self.written(_with_frames_as_types(seen))
        seen = ModelGraph.of(built, texts, source, attributes, control, self.seed)
        return self.written(_as_written(seen, attributes, moved=control.nodes == "random"))

    def written(self, graph: SemanticGraph) -> str:
        if not self.code:
            return linearize(graph)
        with self.code.guard("on a graph"):
            text = self.code.load()(graph)
        if not isinstance(text, str):
            raise self.code.fault(f"returned {type(text).__name__}, and not the graph as a text")
        return text


def _with_frames_as_types(seen: ModelGraph) -> SemanticGraph:
    """Name a frame graph's nodes by their words, so that a control moves only those."""
    nodes = [
        replace(node, type=node.label, label="") if subwords else replace(node, type="")
        for node, subwords in zip(seen.graph.nodes, seen.subwords, strict=True)
    ]
    return replace(seen.graph, nodes=nodes)


def _as_written(seen: ModelGraph, attributes: Collection[str], *, moved: bool) -> SemanticGraph:
    """Blank what is not read. A label would also give away the words that a node was moved from."""
    nodes = [
        replace(
            node,
            type=node.type if "node_types" in attributes else "",
            label=node.label if "node_labels" in attributes and not (moved and subwords) else "",
        )
        for node, subwords in zip(seen.graph.nodes, seen.subwords, strict=True)
    ]
    return replace(seen.graph, nodes=nodes)
