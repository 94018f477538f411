# Does BASS's graph help an LLM to sum up three news reports, as text or through BASS's attention?
# Each arm trains LoRA, and each way in has its own control. It is sized for two cores.
name: neus-llm

data:
  root: ../../data/neus  # or give data.root=PATH
  train: {sample: 96}
  validation: {limit: 12}
  test: {limit: 64}
  max_source_tokens: 144
  max_target_tokens: 64
  truncation: even

model:
  backbone: HuggingFaceTB/SmolLM2-135M-Instruct
  lora_rank: 8
  max_graph_tokens: 144

train:
  steps: 24
  batch_size: 4
  validate_every: 12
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
    bass: {}
    bass-control: {graph.nodes: random}
    no-graph: {model.kind: seq2seq}
  seeds: [1, 2, 3]

resources:
  train: {cpus: 1}
