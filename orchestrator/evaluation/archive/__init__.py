"""A study's results and per-example scores without any text, and its intervals computed from them.

An archive is a zip file. `results.json` is the study's, without warnings, errors or paths. Each
line of `scores.jsonl` is `{kind, system, test_set, columns}`, with a value in every column for
each test example, in the corpus's order.
"""
