# Do DG-ABS's two frame graphs help, and which of them? Reuters' headlines, for half an epoch.
name: headlines

data:
  root: reuters://
  max_source_tokens: 128
  max_target_tokens: 32

model:
  kind: dgabs
  backbone: google-t5/t5-small
  definition_encoder: sentence-transformers/all-MiniLM-L6-v2  # a small BERT, to save minutes

train:
  steps: 70
  batch_size: 32
  label_smoothing: 0
  # By validation loss after 50 steps: the first among 5e-4, 1.5e-3, 3e-3 and 6e-3 without a graph,
  # and then the second against 5e-4.
  pretrained: {learning_rate: 1.5e-3}
  new: {learning_rate: 1e-4}

decode:
  beam_size: 3
  max_length: 32

evaluate:
  metrics: [rouge, novel_ngrams]
  baselines: [lead, lexrank, oracle]
  reference: no-graph

sweep:
  variants:
    dgabs: {}
    no-ssg: {model.frame_graphs: swrg}
    no-swrg: {model.frame_graphs: ssg}
    random-nodes: {graph.nodes: random}
    no-graph: {model.kind: seq2seq}
  seeds: [1, 2, 3]

resources:
  train: {cpus: 1}  # a training for each core gets more done than one training on all of them
