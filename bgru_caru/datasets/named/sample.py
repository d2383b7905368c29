"""1,000 short reviews, written and labelled by a language model, for trying an install."""

from importlib import resources
from pathlib import Path

from bgru_caru.datasets.examples import Dataset, Examples


def load_sample(data_dir: Path) -> Dataset:
    table = resources.files("bgru_caru.datasets").joinpath("sample.tsv").read_text("utf-8")
    rows = (line.split("\t") for line in table.splitlines()[1:])
    return Dataset(Examples.of((text, label) for label, text in rows))
