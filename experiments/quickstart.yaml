# Does a semantic graph help T5 write headlines? A screen, small enough for a laptop: one model is
# trained without a graph and frozen, and each arm then trains only a graph branch on it.
# The corpus is Reuters-21578, Distribution 1.0, which is free for research use only.
name: quickstart

data:
  root: reuters://
  train: {sample: 384}  # for the arms, and mostly not the stories that the base has learned
  validation: {limit: 64}
  test: {limit: 256}
  max_source_tokens: 64
  max_target_tokens: 24

model:
  backbone: google-t5/t5-small
  freeze: true
  graph_layers: 1
  feed_forward: 512

train:
  steps: 24
  batch_size: 16
  validate_every: 12
  label_smoothing: 0

decode:
  beam_size: 1
  max_length: 24

evaluate:
  primary_metric: log_likelihood
  baselines: [lead]  # so the base is decoded too, to check that it is any good

sweep:
  base:
    data.train: {sample: null, limit: 256}
    train.steps: 64
    train.batch_size: 8
    train.validate_every: 16
    train.pretrained.learning_rate: 1e-3
  variants:
    bass: {}
    no-graph: {model.kind: seq2seq}
    control: {graph.nodes: random}
    positive: {graph.builder: oracle}
  seeds: [1, 2, 3]

resources:
  train: {cpus: 1}  # an arm on each core gets more done than one arm on all of them
