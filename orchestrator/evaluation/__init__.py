"""What the scores mean: differences with intervals, verdicts and human rankings."""
