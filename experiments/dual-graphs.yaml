# A first look at DG-ABS and its three ablations, with one seed. It fetches FrameNet 1.7.
# studies/headlines.yaml is the study that gives a verdict.
name: dual-graphs

data:
  train: {path: reuters://train, limit: 320}
  validation: {path: reuters://validation, limit: 48}
  test: {path: reuters://test, limit: 200}
  max_source_tokens: 256
  max_target_tokens: 64

model:
  kind: dgabs
  backbone: google-t5/t5-small
  definition_encoder: sentence-transformers/all-MiniLM-L6-v2  # a small BERT, to save minutes

train:
  steps: 40
  batch_size: 8
  validate_every: 20

decode:
  beam_size: 3
  max_length: 32

evaluate:
  reference: no-graph

sweep:
  variants:
    dgabs: {}
    no-ssg: {model.frame_graphs: swrg}
    no-swrg: {model.frame_graphs: ssg}
    no-graph: {model.kind: seq2seq}
