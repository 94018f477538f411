# What does a longer input cost, and does the graph's gain grow with it?
# This is sized for two cores, and length-gpu.yaml for a GPU.
name: length

data:
  root: ../../data  # or give data.root=PATH
  train:
    path: [peps, eips, rust-rfcs, keps, swift-evolution]  # each with its three splits
    limit: 80
  validation: {limit: 15}
  test: {limit: 75}
  max_target_tokens: 160

model:
  backbone: google-t5/t5-small
  long_input: windows

train:
  steps: 40
  batch_size: 2
  validate_every: 20
  label_smoothing: 0

decode:
  beam_size: 1
  min_length: 100
  max_length: 160
  batch_tokens: 24000  # fifteen of the longest sources at once

evaluate:
  baselines: [lead, lexrank, oracle]
  reference: no-graph
  primary_metric: rouge2
  margin: 1.0

sweep:
  variants:
    bass: {}
    no-graph: {model.kind: seq2seq}
    positive: {graph.builder: oracle}
  grid:
    data.max_source_tokens: [400, 1600]
  seeds: [1, 2, 3]
  tune:
    space:
      train.pretrained.learning_rate: [2e-4, 5e-4, 1.5e-3]
    trials: 3

resources:
  train: {cpus: 1}
