"""Side-by-side measurements: `python -m benchmarks NAME --data DIR`."""

Row = dict[str, float]
Tables = dict[str, dict[str, Row]]  # by title, row and column
