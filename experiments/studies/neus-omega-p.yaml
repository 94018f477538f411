# Do ω and p matter on neus-long.yaml's base? It is judged by log-likelihood, so nothing is decoded.
extends: neus-long.yaml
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
    positive-edges: null
  grid:
    model.omega: [0.5, 0.9]
    model.propagation_steps: [0, 2, 4]
  seeds: [1, 2, 3]
