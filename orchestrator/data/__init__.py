"""Read users' corpora and prediction files as examples, and download public data.

From a path to examples:

1. `files` lists the files behind a path, glob or URI, and opens them.
2. `layout` sorts those files into splits, and groups the files that are read together as a `Unit`.
3. `readers` streams each unit as `Record`s: dictionaries, each with its file and line.
4. `columns` chooses the fields that hold the id, source and summaries, and builds an `Example`.
5. `rows.RowReader` runs steps 3 and 4, and refuses bad rows or counts them in a `Tally`.
6. `corpus.Corpus` is one split. It has a fingerprint, and applies `holdout`, `sample` and `limit`.
7. `splits.Splits` resolves an experiment's `data` section to a `Corpus` for each split.

Beside that path, `predictions` pairs another system's summaries with their references, `cleanup`
removes markers from summaries, `survey` measures a corpus for `inspect` and `init`, and
`downloads` fetches spaCy's models, Reuters and FrameNet.
"""
