# Does the gain of BASS's graph grow with the input's length, as in the paper's Figure 3?
# One base learns the proposals and is frozen. It is sized for two cores.
name: length

data:
  root: ../../data  # or give data.root=PATH
  train:
    path: [peps, eips, rust-rfcs, keps, swift-evolution]  # each with its three splits
  validation: {limit: 30}
  max_target_tokens: 160

model:
  backbone: google-t5/t5-small
  long_input: windows
  freeze: true

train:
  steps: 40
  batch_size: 4
  validate_every: 20
  label_smoothing: 0

decode:
  beam_size: 1
  block_ngrams: 4
  min_length: 100
  max_length: 160
  batch_tokens: 48000

evaluate:
  baselines: [lead, lexrank]
  primary_metric: log_likelihood
  margin: 0.01

sweep:
  base:
    data.max_source_tokens: 1600
    train.epochs: 1  # so that the arms do not train on what it knows by heart
    train.validate_every: 35
    train.pretrained.learning_rate: 5e-4
  variants:
    bass: {}
    no-graph: {model.kind: seq2seq}
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
  grid:
    data.max_source_tokens: [400, 1600, 3000]
  seeds: [1, 2, 3]

resources:
  train: {cpus: 1}
