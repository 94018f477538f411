# What the examples here share. The corpus is 40 made-up stories, which show that a component runs
# and say nothing about whether it helps. docs/components.md explains each example.
data:
  root: triples.jsonl
  holdout: {validation: 0.1, test: 0.2}
  max_source_tokens: 64
  max_target_tokens: 16
model: {backbone: google-t5/t5-small}
train: {steps: 20, batch_size: 4}
decode: {beam_size: 1, max_length: 16}
sweep:
  variants:
    no-graph: {model.kind: seq2seq}
