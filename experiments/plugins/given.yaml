# Graphs from another tool, in the corpus's `graph` column, beside a control made from them.
extends: base.yaml
graph: {builder: given}
sweep:
  variants:
    triples: {}
    shuffled: {graph.edges: shuffled}
