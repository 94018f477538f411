# Does the paper's own architecture learn? BASS on RoBERTa, with a decoder trained from nothing.
name: new-decoder

data:
  root: reuters://
  test: {limit: 500}
  max_source_tokens: 64
  max_target_tokens: 32

model:
  backbone: FacebookAI/roberta-base

train:
  steps: 480
  batch_size: 16
  validate_every: 60

decode:
  beam_size: 3
  max_length: 32

evaluate:
  baselines: [lead, lexrank]
