# Table 1: the size of the graph against the length of the input. It trains nothing, so the scores
# mean nothing; read the report's table of graph sizes.
name: bass-table1
extends: base.yaml

data:
  limit: 2000
train:
  steps: 0
  workers: 1
decode: {beam_size: 1, max_length: 1}
evaluate:
  metrics: [rouge]
  baselines: []
resources: null  # it needs no GPU

sweep:
  seeds: [1]
  grid:
    data.max_source_tokens: [800, 1600, 2400, 3000]
