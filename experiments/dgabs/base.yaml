# DG-ABS on Gigaword. Its paper gives no settings: the decoder and the schedule are BASS's, and the
# rest are our choices.
extends: ../bass/base.yaml

data:
  root: ../../data/sumdata  # the folder with train/, Giga/ and DUC2004/; or give data.root=PATH
  test: {protocol: gigaword}
  max_source_tokens: 128
  max_target_tokens: 32

graph:
  parser: spacy
  frame_parser: lexicon  # or neural, with frame_model: the folder from `bassline frames train`

model:
  kind: dgabs
  backbone: google-bert/bert-base-uncased

train:
  batch_size: 256

decode:
  max_length: 32

evaluate:
  metrics: [rouge]
