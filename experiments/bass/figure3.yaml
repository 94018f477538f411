# Figure 3: scores against the length of the input, on WikiSUM. The paper compares with HT and
# GraphSum; here the comparison is with the same model without its graph.
name: bass-figure3
extends: base.yaml

evaluate:
  reference: no-graph

sweep:
  variants:
    BASS: {}
    no-graph: {model.kind: seq2seq}
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
  grid:
    data.max_source_tokens: [800, 1600, 2400, 3000]
