# Do ω and p matter on neus.yaml's base? It is judged by log-likelihood, so nothing is decoded.
extends: neus.yaml
name: neus-omega-p

evaluate:
  primary_metric: log_likelihood
  margin: 0.01
  baselines: []

sweep:
  variants:
    labels: null
    sentences: null
    shuffled-edges: null
    positive: null
    positive-edges: null
    random-nodes: {model.omega: 0.9, model.propagation_steps: 2}  # at the paper's point alone
  grid:
    model.omega: [0.5, 0.9]
    model.propagation_steps: [0, 2, 4]
