# Your own metric, beside ROUGE.
extends: base.yaml
evaluate:
  metrics: [rouge, "unsupported.py:unsupported_words"]
sweep:
  variants:
    bass: {}
