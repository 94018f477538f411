# Does BASS's graph help an LLM to write headlines, as text or through BASS's attention?
# Each arm trains LoRA, and each way in has its own control and positive control.
name: headlines-llm

data:
  root: reuters://
  train: {sample: 192}
  validation: {limit: 24}
  test: {limit: 128}
  max_source_tokens: 48
  max_target_tokens: 24

model:
  backbone: HuggingFaceTB/SmolLM2-135M-Instruct
  lora_rank: 8
  max_graph_tokens: 96

train:
  steps: 24
  batch_size: 8
  validate_every: 12
  label_smoothing: 0

decode:
  beam_size: 1
  max_length: 24

evaluate:
  primary_metric: log_likelihood
  baselines: [lead]

sweep:
  variants:
    text: {model.kind: linearized}
    text-control: {model.kind: linearized, graph.nodes: random}
    text-positive: {model.kind: linearized, graph.builder: oracle}
    bass: {}
    bass-control: {graph.nodes: random}
    bass-positive: {graph.builder: oracle}
    no-graph: {model.kind: seq2seq}
  seeds: [1, 2, 3]

resources:
  train: {cpus: 1}
