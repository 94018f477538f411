# Does BASS's graph help to sum up three news reports on one story? Each report is encoded alone,
# so only the graph links them. Twelve seeds fit two cores, and neus-gpu.yaml is for a GPU.
name: neus

data:
  root: ../../data/neus  # or give data.root=PATH
  train: {limit: 256}
  validation: {limit: 32}
  max_source_tokens: 512
  max_target_tokens: 128

model:
  backbone: google-t5/t5-small
  long_input: windows
  dropout: 0  # no example is seen twice, and the two models of a seed stay alike

train:
  steps: 64
  batch_size: 4
  validate_every: 32
  label_smoothing: 0

decode:
  beam_size: 1
  min_length: 60
  max_length: 128
  batch_tokens: 16000

evaluate:
  metrics: [rouge, novel_ngrams]
  baselines: [lead, lexrank, oracle]
  reference: no-graph
  primary_metric: rouge2
  margin: 1.0

sweep:
  variants:
    bass: {}
    no-graph: {model.kind: seq2seq}
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
  seeds: auto
  tune:
    space:
      train.pretrained.learning_rate: [2e-4, 5e-4, 1.5e-3]
    trials: 3

resources:
  train: {cpus: 1}
