# length.yaml at full size, for one GPU. It has not been run, and its settings have not been tuned.
name: length-gpu
extends: length.yaml

data:
  train: {limit: null}
  validation: {limit: null}
  test: {limit: null}
  max_target_tokens: 384

model:
  backbone: facebook/bart-large

train:
  epochs: 10
  batch_size: 8
  micro_batch_tokens: 6000
  validate_every: 123
  label_smoothing: 0.1
  pretrained: {learning_rate: 3e-5}

decode:
  beam_size: 5
  max_length: 256

evaluate:
  metrics: [rouge, bertscore]

sweep:
  variants:
    random-nodes: {graph.nodes: random}
  seeds: [1, 2, 3]

resources: null
