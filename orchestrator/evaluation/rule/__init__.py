"""The rule: from intervals to each comparison's standing, and to the study's outcome."""
