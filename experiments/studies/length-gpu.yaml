# length.yaml at full size, for one GPU: every arm is trained in full, from the backbone.
name: length-gpu
extends: length.yaml

data:
  validation: {limit: null}
  max_target_tokens: 384

model:
  backbone: facebook/bart-large
  freeze: false

train:
  epochs: 5
  batch_size: 8
  validate_every: null
  label_smoothing: 0.1

decode:
  beam_size: 5
  max_length: 256
  batch_tokens: null

evaluate:
  metrics: [rouge, bertscore]
  primary_metric: rouge2
  margin: 1.0

sweep:
  base: null
  grid:
    data.max_source_tokens: [400, 1600, 6400, 16000]
  seeds: auto
  tune:
    space:
      train.pretrained.learning_rate: [1e-5, 3e-5, 1e-4]
      train.new.learning_rate: [1e-4, 5e-4, 2e-3]
    trials: 6

resources:
  train: {cpus: null, gpus: 1}
  decode: {gpus: 1}
