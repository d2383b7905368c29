"""Sentiment140 (Go, Bhayani and Huang, 2009)."""

from pathlib import Path

from bgru_caru.datasets.examples import Dataset
from bgru_caru.datasets.named.tfds import load_tfds


def load_sentiment140(data_dir: Path) -> Dataset:
    # No training tweet is neutral (2), so the neutral test tweets are left out, as its makers do.
    return load_tfds("sentiment140", data_dir).relabelled({"0": "negative", "4": "positive"})
