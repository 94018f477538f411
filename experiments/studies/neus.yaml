# A pilot for two cores: does BASS's graph help to sum up three news reports on one story?
# neus-gpu.yaml is the same study at full size.
name: neus

data:
  root: ../../data/neus  # or give data.root=PATH
  validation: {limit: 96}
  max_source_tokens: 512
  max_target_tokens: 128

model:
  backbone: google-t5/t5-small

train:
  steps: 80
  batch_size: 8
  validate_every: 40
  label_smoothing: 0
  pretrained: {learning_rate: 5e-4}  # against 1.5e-3, by validation loss after 30 steps without a graph

decode:
  beam_size: 3
  min_length: 60
  max_length: 128

evaluate:
  metrics: [rouge, novel_ngrams]
  baselines: [lead, lexrank, oracle]
  reference: no-graph

sweep:
  variants:
    bass: {}
    random-nodes: {graph.nodes: random}
    no-graph: {model.kind: seq2seq}
  seeds: [1, 2, 3]

resources:
  train: {cpus: 1}
