# Does a graph help to sum up three news reports on one story? One base learns all of NeuS's
# training split and is frozen, and each arm trains a graph branch on it. It is sized for two cores.
name: neus

data:
  root: ../../data/neus  # or give data.root=PATH
  validation: {limit: 96}
  max_source_tokens: 512
  max_target_tokens: 128

model:
  backbone: google-t5/t5-small
  freeze: true

train:
  steps: 64
  batch_size: 8
  validate_every: 32
  label_smoothing: 0

decode:  # chosen for the base, on the validation split
  beam_size: 3
  block_ngrams: 4
  min_length: 64
  max_length: 112
  batch_tokens: 16000

evaluate:
  baselines: [lead, lexrank, oracle]
  primary_metric: rouge2
  margin: 1.0

sweep:
  base:
    train.epochs: 3
    train.batch_size: 16
    train.validate_every: 37
    train.pretrained.learning_rate: 1e-3
  variants:
    bass: {}
    labels: {graph.attributes: [edge_types]}
    sentences: {graph.builder: sentences}
    no-graph: {model.kind: seq2seq}
    random-nodes: {graph.nodes: random}
    shuffled-edges: {graph.edges: shuffled}
    positive: {graph.builder: oracle}
    positive-edges: {graph.builder: oracle-edges}
  seeds: [1, 2, 3]

resources:
  train: {cpus: 1}  # an arm on each core gets more done than one arm on all of them
