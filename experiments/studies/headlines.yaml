# Do DG-ABS's two frame graphs help, and which of them? One base learns Reuters' headlines, and
# every arm goes on training from it. It is sized for two cores.
name: headlines

data:
  root: reuters://
  validation: {limit: 128}
  max_source_tokens: 96
  max_target_tokens: 32

model:
  kind: dgabs
  backbone: google-t5/t5-small
  definition_encoder: sentence-transformers/all-MiniLM-L6-v2  # a small BERT, to save minutes

train:
  steps: 80
  batch_size: 16
  validate_every: 40
  label_smoothing: 0
  pretrained: {learning_rate: 5e-4}

decode:
  beam_size: 1
  max_length: 32

evaluate:
  baselines: [lead, lexrank]
  reference: no-graph
  primary_metric: rouge2
  margin: 1.0

sweep:
  base:
    train.epochs: 2
    train.validate_every: 47
    train.pretrained.learning_rate: 1.5e-3
  variants:
    dgabs: {}
    no-graph: {model.kind: seq2seq}
    no-ssg: {model.frame_graphs: swrg}
    no-swrg: {model.frame_graphs: ssg}
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
    positive-edges: {graph.builder: oracle-edges}
  seeds: [1, 2, 3]

resources:
  train: {cpus: 1}  # a training for each core gets more done than one training on all of them
