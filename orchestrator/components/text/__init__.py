"""Text algorithms that metrics and baselines share: sentences, stems, n-grams and ROUGE."""
