"""Optimisers that update only the batch's rows of an embedding table."""
