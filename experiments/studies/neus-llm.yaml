# Does BASS's graph help an LLM to sum up three news reports, as text or through BASS's attention?
# Each arm trains LoRA. Each way in has its own control and positive control.
name: neus-llm

data:
  root: ../../data/neus  # or give data.root=PATH
  train: {sample: 128}
  validation: {limit: 16}
  test: {limit: 64}
  max_source_tokens: 160
  max_target_tokens: 64
  truncation: even

model:
  backbone: HuggingFaceTB/SmolLM2-135M-Instruct
  lora_rank: 8
  max_graph_tokens: 192

train:
  steps: 32
  batch_size: 4
  validate_every: 16
  label_smoothing: 0

decode:
  beam_size: 1
  min_length: 48
  max_length: 96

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
