"""Inference: beam search, likelihoods, attention maps and prompted models."""
