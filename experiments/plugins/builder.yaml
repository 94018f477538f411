# Your own graph, with a sweep over one of its options.
extends: base.yaml
graph: {builder: "entity_graph.py:entities"}
sweep:
  variants:
    entities: {}
  grid:
    graph.options.window: [1, 2]
