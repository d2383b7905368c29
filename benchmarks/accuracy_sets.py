"""The data sets of the accuracy benchmark, from a data folder that has them."""

from collections.abc import Callable
from pathlib import Path

from bgru_caru.data.examples import Dataset, Examples
from bgru_caru.data.source import Source
from bgru_caru.data.splits import Split, split
from bgru_caru.data.tables.table import ReadOptions


def _named(name: str) -> Callable[[Path], Dataset]:
    return lambda data_dir: Source(name).load(data_dir).dataset


def _files(
    train: str, test: str | None = None, options: ReadOptions | None = None
) -> Callable[[Path], Dataset]:
    def load(data_dir: Path) -> Dataset:
        test_file = test and str(data_dir / test)
        return Source(str(data_dir / train), test_file, options or ReadOptions()).load(None).dataset

    return load


def _questions(data_dir: Path) -> Dataset:
    """TREC's, by their six types (Li and Roth, 2002). A line is "NUM:date When was ..."."""
    folder, parts = data_dir / "nltk_data" / "corpora" / "qc", []
    for name in ("train.txt", "test.txt"):
        lines = (folder / name).read_text("latin-1").strip().split("\n")
        parts.append(Examples.of([(own.partition(" ")[2], own.partition(":")[0]) for own in lines]))
    return Dataset(parts[0], None, parts[1])


_STARS_TITLE_BODY = ReadOptions(text_columns=("2", "3"), label_columns=("1",))
SETS = {
    "mr": _named("mr"),
    "subj": _named("subj"),
    "sst2": _named("sst2"),
    "sst5": _named("sst5"),
    "banking77": _files("banking77/train.csv", "banking77/test.csv"),
    "sentiment140": _files("sentiment140/train_sample.csv"),
    "waimai": _files("waimai/waimai_10k.csv"),
    "clinc150": _files("clinc150/train.csv", "clinc150/test.csv"),
    "amazon": _files("amazon/train_sample.csv", "amazon/test_sample.csv", _STARS_TITLE_BODY),
    "trec": _questions,
    "sentiment140_official": _files("sentiment140/train_sample.csv", "sentiment140/test.csv"),
}


def load_rows(case: str, data_dir: Path) -> Split:
    """`case` is a set's name, or `NAME:ROWS` for a sample of its training rows.

    The test rows are the official ones, or else every fifth row.
    """
    name, _, rows = case.partition(":")
    data = SETS[name](data_dir)
    if data.test is None:
        fifth = [row % 5 == 0 for row in range(len(data.train))]
        data = Dataset(data.train.where(not each for each in fifth), None, data.train.where(fifth))
    assert data.test is not None
    # Sentiment140's test tweets have a label, neutral, that no training tweet has.
    known = data.train.label_counts()
    test = data.test.where(label in known for label in data.test.labels)
    validation = None if rows else data.validation
    return split(Dataset(data.train, validation, test), max_examples=int(rows) if rows else None)
