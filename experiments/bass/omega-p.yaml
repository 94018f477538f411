# ω × p, which the paper fixes at 0.9 and 2. With p = 0, ω means nothing, so that runs once.
name: bass-omega-p
extends: base.yaml

sweep:
  grid:
    model.omega: [0.5, 0.7, 0.9, 1.0]
    model.propagation_steps: [0, 1, 2, 4]
