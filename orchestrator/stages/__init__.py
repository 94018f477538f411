"""What each step of the pipeline does, as plain code that knows nothing of where it runs.

A stage's key can be worked out, and its results looked up, without torch, transformers or a
parser: those are imported only where a stage computes.
"""
