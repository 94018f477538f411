# ω × p, which the paper fixes at 0.9 and 2. With p = 0, ω means nothing, so that runs once.
name: bass-omega-p
extends: base.yaml

sweep:
  variants:
    BASS: {}
    no-graph: {model.kind: seq2seq}
    # The controls run at the paper's point alone.
    random-nodes: {graph.nodes: random, model: &papers {omega: 0.9, propagation_steps: 2}}
    positive: {graph.builder: oracle, model: *papers}
  grid:
    model.omega: [0.5, 0.7, 0.9, 1.0]
    model.propagation_steps: [0, 1, 2, 4]
