"""From each system's per-example scores to the verdict.

1. `statistics` measures. `system_pairs.pairs` chooses who is compared with whom, and
   `comparisons.compare` gives each pair a `Comparison`: a difference, with an interval from
   `intervals` that allows for both examples and seeds.
2. `rule` judges. `standings.with_standing` says what one interval shows by itself.
   `evidence.Evidence.outcome` weighs the graph model's standing against its controls, Lead and its
   training, and is the study's outcome.
3. `wording` explains. `verdict.verdict` writes the outcome, its reasons and the next step, and
   `cautions.cautions` what a reader should know beside it.
4. `conclusion.conclude` runs steps 2 and 3, and stores what they give in `results.schema.Results`,
   which is `results.json`. Then `slices.with_slices` shows where the difference lies.

A run takes these steps, and so do `across_experiments` (`bassline compare`) and
`external_summaries` (`bassline verdict`). `ranking` is the human evaluation (`bassline rank`).
"""
