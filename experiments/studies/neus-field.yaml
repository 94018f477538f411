# What a reviewer will ask, on NeuS: two systems that need no training, and faithfulness.
# Faithfulness takes a core seconds for each summary, so this scores the first seed on 40 clusters.
extends: neus.yaml
name: neus-field

data:
  test: {limit: 40}

evaluate:
  metrics: [rouge, faithfulness]
  baselines: [lead]
  systems:
    bart-large-cnn: facebook/bart-large-cnn
    smollm2:
      model: HuggingFaceTB/SmolLM2-135M-Instruct
      prompt: "Sum up these news reports in three neutral sentences.\n\n{source}"

sweep:
  variants:
    random-nodes: null
    positive: null
  seeds: [1]
