# Does a semantic graph help T5 write headlines? A whole study, small enough for a laptop.
# The corpus is Reuters-21578, Distribution 1.0, which is free for research use only.
name: quickstart

data:
  root: reuters://
  train: {limit: 512}
  validation: {limit: 48}
  test: {limit: 400}
  max_source_tokens: 64
  max_target_tokens: 24

model:
  backbone: google-t5/t5-small

train:
  steps: 32
  batch_size: 16
  validate_every: 16
  label_smoothing: 0
  pretrained: {learning_rate: 1.5e-3}

decode:
  beam_size: 2
  max_length: 24

evaluate:
  metrics: [rouge, novel_ngrams]
  margin: 2.0  # points of ROUGE-2: a study this small cannot rule out less

sweep:
  variants:
    bass: {}
    no-graph: {model.kind: seq2seq}
    control: {graph.nodes: random}
    positive: {graph.builder: oracle}
  seeds: [1, 2, 3, 4]

resources:
  train: {cpus: 1}  # a training for each core gets more done than one training on all of them
