# neus.yaml at full size, for one GPU. It has not been run, and its settings have not been tuned.
name: neus-gpu
extends: neus.yaml

data:
  validation: {limit: null}

model:
  backbone: facebook/bart-large

train:
  epochs: 10
  batch_size: 16
  micro_batch_tokens: 8192
  validate_every: 148
  label_smoothing: 0.1
  pretrained: {learning_rate: 3e-5}

decode:
  beam_size: 5

evaluate:
  metrics: [rouge, bertscore, novel_ngrams]

sweep:
  seeds: [1, 2, 3, 4, 5]

resources: null
