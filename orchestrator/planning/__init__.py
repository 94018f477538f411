"""From a study to its distinct trials and the stages that they need."""
