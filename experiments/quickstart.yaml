# Does a semantic graph help BART write headlines? A first look, in minutes on a laptop.
# The corpus is Reuters-21578, Distribution 1.0, which is free for research use only.
name: quickstart

data:
  train: {path: reuters://train, limit: 288}
  validation: {path: reuters://validation, limit: 48}
  test: {path: reuters://test, limit: 200}
  max_source_tokens: 256
  max_target_tokens: 64

model:
  backbone: facebook/bart-base

train:
  steps: 36
  batch_size: 8
  validate_every: 18

decode:
  beam_size: 3
  max_length: 32

evaluate:
  metrics: [rouge, novel_ngrams]
  baselines: [lead]
  reference: no-graph

sweep:
  variants:
    bass: {}
    no-graph: {model.kind: seq2seq}
