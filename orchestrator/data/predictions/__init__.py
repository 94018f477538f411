"""Read the summaries that another system wrote, and pair each with its example."""

from orchestrator.data.predictions.paired import Paired, pair_with_references, pair_with_test_set
