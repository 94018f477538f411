"""Upgrade what earlier releases stored. No other package knows of those releases.

| Module | Upgrades | When |
| --- | --- | --- |
| `documents` | results.json and summarizer.json | As one is read |
| `models` | A cached model.json that holds a secret | As it is published |
| `experiment_files` | A stored experiment.yaml or config.yaml | As one is read |
| `results_folder` | A folder of results without written.json | Before it is first written to |
| `splits`, `parses`, `trainings` | Stages stored under other keys | As a study is planned |
| `shards` | Predictions, scores and columns that were wrong, by withdrawing them | Likewise |
| `graphs` | Users' graphs that lost their attributes, in the same way | Likewise |
| `definitions` | Vectors of FrameNet's definitions that lack their labels | Likewise |

A manifest does not list the inputs of its stage, so only a plan can tell what was built on what.
That is why the cache is upgraded as a study is planned. Where a wrong result may have models built
on it, in any experiment, its stage gets another key, and so do all later stages.

`nets.migrations` upgrades model.json, since a model must load without the orchestrator.

The manifests of the cache have had four formats:

1. Version 0.1.0, with no `gaps`, `made_from` or `revision` in their metadata.
2. A shard of parses may leave some to its siblings. `revision` counts a stage's corrections.
3. Every correction but that of `graphs` is made, so only older entries are looked at.
4. Users' graphs keep their attributes.

To correct a result, add a format to `store.formats.ENTRY`, and a check of older entries here.
"""

CORRECTED_FORMAT = 3
