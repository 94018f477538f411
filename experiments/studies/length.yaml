# A pilot for two cores: what does a longer input cost, with a graph and without, and what does it gain?
# length-gpu.yaml is the same study at full size.
name: length

data:
  root: ../../data  # or give data.root=PATH
  train:
    path: [peps, eips, rust-rfcs, keps, swift-evolution]  # each with its three splits
    limit: 100
  validation: {limit: 20}
  test: {limit: 75}
  max_target_tokens: 160

model:
  backbone: google-t5/t5-small
  long_input: windows

train:
  steps: 25
  batch_size: 4
  validate_every: 25
  label_smoothing: 0
  pretrained: {learning_rate: 5e-4}  # as in neus.yaml, and not tuned for these corpora

decode:
  beam_size: 3
  min_length: 100
  max_length: 160
  batch_tokens: 15000  # five of the longest sources at once

evaluate:
  baselines: [lead, lexrank, oracle]
  reference: no-graph

sweep:
  variants:
    bass: {}
    no-graph: {model.kind: seq2seq}
  grid:
    data.max_source_tokens: [400, 800, 1600, 3000]

resources:
  train: {cpus: 1}
