# Does the graph link the reports as well as plain attention does? This takes neus.yaml's models,
# and adds one without a graph that encodes the three reports as one text.
extends: neus.yaml
name: neus-together

evaluate:
  reference: together

sweep:
  variants:
    together: {model.kind: seq2seq, model.long_input: copy}
    random-nodes: null
    positive: null
  seeds: [1, 2, 3, 4, 5]
