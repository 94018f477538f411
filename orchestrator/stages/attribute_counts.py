"""Count the attributes of a split's graphs, from which a model learns what there is to read."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from nets.data.examples import Attributes, Graph


@dataclass
class AttributeCounts:
    """Each shard of encoded examples stores one of these in its manifest."""

    held: Counter[str] = field(default_factory=Counter)  # the graphs that have each, read or not
    edge_types: Counter[str] = field(default_factory=Counter)  # the edges of each type
    node_types: Counter[str] = field(default_factory=Counter)
    stored: Counter[str] = field(default_factory=Counter)  # graphs with weights, and with labels
    feature_widths: Counter[str] = field(default_factory=Counter)  # graphs, by their number

    @classmethod
    def summed(cls, shards: Iterable[Mapping[str, Any]]) -> Self:
        total = cls()
        for shard in shards:
            for name, counts in shard.items():
                getattr(total, name).update(counts)
        return total

    def add(self, held: Collection[str], graph: Graph) -> None:
        self.held.update(sorted(held))
        for counts, names, types in (
            (self.edge_types, graph.edge_type_names, graph.edge_types),
            (self.node_types, graph.node_type_names, graph.node_types),
        ):
            if names is not None and types is not None:
                by_name = zip(names, np.bincount(types).tolist(), strict=False)
                counts.update({name: count for name, count in by_name if name})
        self.stored.update(["edge_weights"] * (graph.edge_weights is not None))
        self.stored.update(["node_labels"] * (graph.label_tokens is not None))
        if graph.features is not None:
            self.feature_widths[str(graph.features.shape[1])] += 1

    def attributes(self, names: Collection[str]) -> Attributes | None:
        """Describe those of the named attributes that the graphs have, if they have any."""
        values: dict[str, Any] = {
            "edge_types": sorted(self.edge_types),
            "edge_weights": "edge_weights" in self.stored,
            "node_types": sorted(self.node_types),
            "node_labels": "node_labels" in self.stored,
            "node_features": max(map(int, self.feature_widths), default=0),
        }
        attributes = Attributes(**{name: values[name] for name in names})
        return attributes if attributes.names else None

    def fault(self, reads: Attributes, max_types: int) -> str | None:
        """Say why a model cannot read these graphs, if it cannot."""
        for name in "edge_types", "node_types":
            if (count := len(getattr(reads, name))) > max_types:
                return (
                    f"the training graphs have {count:,} {name}, and this model takes "
                    f"{max_types:,}. Merge the rare ones, or leave {name} out of graph.attributes."
                )
        if reads.node_features and (widths := {*self.feature_widths} - {str(reads.node_features)}):
            return (
                f"some graphs' nodes have {reads.node_features} features, and others' "
                f"{min(widths)}. Give all the same number."
            )
        return None

    def new_types(self, reads: Attributes) -> dict[str, int]:
        """Count the edges and the nodes whose type a model has not learned."""
        return {
            f"{part}s_of_new_types": sum(n for name, n in counts.items() if name not in {*known})
            for part, counts, known in (
                ("edge", self.edge_types, reads.edge_types),
                ("node", self.node_types, reads.node_types),
            )
            if known
        }
