# For a new cluster: every stage once, and a few steps on all its GPUs over NCCL, or on its CPUs
# over Gloo. It fails if the workers end with different weights. The stories are made up.
name: smoke

data:
  train: stories.jsonl
  holdout: {validation: 0.2, test: 0.2}
  max_source_tokens: 32

model:
  backbone: google-t5/t5-small

train:
  workers: null  # one for each GPU
  steps: 2
  batch_size: 16

decode: {beam_size: 2, max_length: 8}
