"""Turn an experiment file into typed, validated settings for each trial.

`orchestrator.study.load.load_study` takes these steps, one module each:

1. `reading` flattens the YAML, the files that it extends and the command line's overrides into a
   list of `Setting`s. Each has a key, a value that is still text, and the line that it came from.
2. `sweep` splits off the variants, the grid and the ranges, and expands them into cells.
3. `typed` builds an `Experiment` for each cell and seed. It looks each key up with `keys`,
   converts the text, checks the limits, and has `interpolation` resolve each `${...}`.
4. `paths` makes relative paths absolute.
5. `conflicts` rejects values that cannot go together.

The result is a `Study`. Each of its runs is a `ResolvedConfig`: the `Experiment`, and the settings
that it was built from, so that a later error can still name a line.

The keys are dataclass fields, in `schema`, `data` and `nets.settings`. To add a key, add a field.
`keywords` takes steps 3 to 5 for the Python API. `shown` and `secrets` turn an experiment back
into a document that is safe to store.
"""
