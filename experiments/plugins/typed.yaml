# A graph with types, weights and labels, beside the same graph with none of them read.
# The corpus is 40 made-up meetings.
extends: base.yaml
data: {root: meetings.jsonl}
graph: {builder: "meeting_graph.py:meeting"}
sweep:
  variants:
    typed: {graph.attributes: [edge_types, edge_weights, node_types, node_labels]}
    plain: {graph.attributes: []}
