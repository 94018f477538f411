"""The statistics: which systems are paired, and the intervals of their differences."""
