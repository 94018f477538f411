# A pilot for two cores: what does a longer input cost, with a graph and without, and what does it gain?
# length-gpu.yaml is the same study at full size.
name: length

data:
  root: ../../data  # or give data.root=PATH
  train: [peps, eips, rust-rfcs, keps, swift-evolution]  # each with its three splits
  max_target_tokens: 160

model:
  backbone: google-t5/t5-small
  long_input: windows

train:
  steps: 48
  batch_size: 8
  validate_every: 24
  label_smoothing: 0
  pretrained: {learning_rate: 1.5e-3}

decode:
  beam_size: 3
  min_length: 100
  max_length: 160

evaluate:
  baselines: [lead, lexrank, oracle]
  reference: no-graph

sweep:
  variants:
    bass: {}
    no-graph: {model.kind: seq2seq}
  grid:
    data.max_source_tokens: [400, 800, 1600, 3000]
