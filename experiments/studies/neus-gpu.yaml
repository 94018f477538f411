# neus.yaml at full size, for one GPU: every arm is trained in full, from the backbone.
name: neus-gpu
extends: neus.yaml

data:
  validation: {limit: null}

model:
  backbone: facebook/bart-large
  freeze: false

train:
  epochs: 5
  batch_size: 16
  validate_every: null
  label_smoothing: 0.1

decode:
  beam_size: 5
  batch_tokens: null

evaluate:
  metrics: [rouge, bertscore, faithfulness, novel_ngrams]
  systems:
    smollm2:
      model: HuggingFaceTB/SmolLM2-1.7B-Instruct
      prompt: "Sum up these news reports in three neutral sentences.\n\n{source}"

sweep:
  base: null
  seeds: auto
  tune:
    space:
      train.pretrained.learning_rate: [1e-5, 3e-5, 1e-4]
      train.new.learning_rate: [1e-4, 5e-4, 2e-3]
    trials: 6

resources:
  train: {cpus: null, gpus: 1}
  decode: {gpus: 1}
