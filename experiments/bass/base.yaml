# BASS as its paper trains it (Wu et al., ACL 2021): 300,000 steps on 8 GPUs, here on WikiSUM.
# The paper gives no batch size, summary length or checkpoint rule: those three are our choices.
data:
  root: ../../data/wikisum  # Liu and Lapata's ranked release; or give data.root=PATH
  max_source_tokens: 1600
  max_target_tokens: 256

graph:
  parser: corenlp  # `bassline fetch corenlp` gets it
  coref: parser

model:
  kind: bass
  backbone: FacebookAI/roberta-base
  long_input: random
  graph_layers: 2
  decoder_layers: 6
  feed_forward: 2048
  omega: 0.9
  propagation_steps: 2
  dropout: 0.1

train:
  steps: 300000
  workers: 8
  batch_size: 48
  micro_batch_tokens: 8192
  schedule: noam
  pretrained: {learning_rate: 2e-3, warmup_steps: 20000}
  new: {learning_rate: 0.1, warmup_steps: 10000}
  label_smoothing: 0.1
  clip_norm: 0.2
  validate_every: 10000
  checkpoint_every: 2000

decode:
  beam_size: 5
  length_penalty: 0.9
  block_ngrams: 3
  max_length: 256

evaluate:
  metrics: [rouge, bertscore]
  baselines: [lead]

resources:
  train: {gpus: 1}  # for each worker
  decode: {gpus: 1}

# The papers report single runs. A verdict needs seeds, and the controls that each file adds.
sweep:
  seeds: [1, 2, 3]
