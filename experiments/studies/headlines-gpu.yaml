# headlines.yaml at full size, for one GPU: every arm is trained in full, from the backbone.
name: headlines-gpu
extends: headlines.yaml

data:
  validation: {limit: null}
  max_source_tokens: 128

model:
  backbone: facebook/bart-large
  definition_encoder: google-bert/bert-base-uncased

train:
  epochs: 5
  batch_size: 32
  validate_every: null
  label_smoothing: 0.1

decode:
  beam_size: 5

sweep:
  base: null
  seeds: auto
  tune:
    space:
      train.pretrained.learning_rate: [1e-5, 3e-5, 1e-4]
      train.new.learning_rate: [1e-4, 5e-4, 2e-3]
    trials: 6

resources:
  train: {cpus: null, gpus: 1}
  decode: {gpus: 1}
