"""Side-by-side measurements: `python -m benchmarks NAME --data DIR`."""

Tables = dict[str, dict[str, dict[str, float]]]  # by title, row and column
