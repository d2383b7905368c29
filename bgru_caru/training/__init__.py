"""Fitting a model to labelled texts."""
