# neus.yaml with eight times the examples for each arm and twelve seeds, for one GPU. Its steps and
# its base's epochs were chosen on the validation split, by the two positive controls alone.
name: neus-long
extends: neus.yaml

data:
  validation: {limit: null}

train:
  steps: 256
  batch_size: 16
  validate_every: 64

decode:
  batch_tokens: null

sweep:
  base: {train.epochs: 2}
  seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]

resources:
  train: {gpus: 0.08}  # t5-small leaves a GPU idle, so twelve arms share it
