"""The parts that an experiment chooses by name, whether built in or written by the user.

- `builders/`: graph builders. A new one is a file there and an entry of `BUILDERS`.
- `metrics/`: metrics. A new one is a file there and an entry of `METRICS`.
- `baselines/`: the extractive baselines lead, LexRank and the oracle.
- `system`: a kind of model, paired with the builder of its graph.
- `hub_models`, `backbones`: finding pretrained models, and identifying their versions.
- `parsers/`: choosing, downloading and running the dependency parser.
- `frames/`: FrameNet, the frame parsers, and the data that trains and scores them.
- `text/`: sentence splitting, stemming, n-grams and ROUGE, for metrics and baselines.
- `user_code/`: fingerprinting and importing a component that is named as `file.py:Name`.

A component computes results in memory. `orchestrator.stages` runs it on shards and caches them.
"""
