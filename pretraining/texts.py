"""The English texts that the network is pretrained on, from a data folder that has them."""

import csv
import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bgru_caru.data.source import Source
from bgru_caru.datasets.imdb import load_imdb
from bgru_caru.runtime.text_rules import BREAK_TAGS

# GoEmotions' own grouping of its labels, by their numbers. The rest are neither.
_PLEASED = {0, 1, 4, 5, 8, 13, 15, 17, 18, 20, 21, 23}
_DISPLEASED = {2, 3, 9, 10, 11, 12, 14, 16, 19, 24, 25}


class Text(NamedTuple):
    """`opinion` is 1 for praise, -1 for blame, 0 for neither, and NaN if nobody has said."""

    source: str
    text: str
    opinion: float = np.nan


def read_texts(data_dir: Path) -> list[Text]:
    """Each text once, and none that is a row of a set that we score on."""
    corpora = data_dir / "nltk_data" / "corpora"
    texts = [
        *_everyday(data_dir / "everyday"),
        *_comments(data_dir / "goemotions" / "train.tsv"),
        *_framenet(corpora / "framenet_v17"),
        *_masc(corpora / "masc_tagged"),
        *_pros_and_cons(corpora / "pros_cons"),
        *_reviews(data_dir),
    ]
    return without(texts, _scored_rows(data_dir))


def without(texts: Iterable[Text], rows: Iterable[str]) -> list[Text]:
    """Drops repeats, and those rows. Only letters and digits count, in any case."""
    seen, kept = set(map(_letters, rows)), []
    for each in texts:
        if (key := _letters(each.text)) and key not in seen:
            seen.add(key)
            kept.append(each)
    return kept


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def _scored_rows(data_dir: Path) -> Iterator[str]:
    for name in ("mr", "subj", "sst5", "imdb"):
        data = Source(name).load(data_dir).dataset
        yield from data.train.texts if data.test is None else data.test.texts
        yield from data.validation.texts if data.validation else ()
    for folder in ("banking77", "clinc150", "sentiment140", "amazon"):
        for path in (data_dir / folder).glob("*.csv"):
            with path.open(encoding="utf-8", newline="") as file:
                yield from (cell for row in csv.reader(file) for cell in row)
    for name in ("dev.tsv", "test.tsv"):
        yield from (each.text for each in _comments(data_dir / "goemotions" / name))


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", errors="replace").split("\n")


def _everyday(folder: Path) -> Iterator[Text]:
    for name in ("requests", "questions", "encyclopedia", "dictionary"):
        yield from (Text(name, line) for line in _lines(folder / f"{name}.txt"))


def _comments(path: Path) -> Iterator[Text]:
    for line in filter(None, _lines(path)):
        text, numbers, _ = line.split("\t")
        labels = set(map(int, numbers.split(",")))
        opinion = bool(labels & _PLEASED) - bool(labels & _DISPLEASED)
        yield Text("comments", re.sub(r"\[(NAME|RELIGION)\]", "someone", text), opinion)


def _framenet(folder: Path) -> Iterator[Text]:
    for path in sorted(folder.glob("lu/*.xml")):
        for text in re.findall("<text>(.*?)</text>", path.read_text("utf-8")):
            yield Text("framenet", _rejoined(html.unescape(text)))


def _masc(folder: Path) -> Iterator[Text]:
    for path in sorted(folder.glob("*/*.txt")):
        yield from (Text("masc", _rejoined(re.sub(r"_\S+", "", line))) for line in _lines(path))


def _rejoined(tokens: str) -> str:
    return re.sub("``|''|`", '"', tokens)


def _pros_and_cons(folder: Path) -> Iterator[Text]:
    for name, opinion in (("Pros", 1), ("Cons", -1)):
        for line in _lines(folder / f"Integrated{name}.txt"):
            yield Text("pros_cons", html.unescape(re.sub(f"</?{name}>", "", line)), opinion)


def _reviews(data_dir: Path) -> Iterator[Text]:
    """The sentences of IMDB's training reviews, each with its review's opinion."""
    data = load_imdb(data_dir)
    assert data.test is not None
    tested = set(data.test.texts)
    for review, label in zip(data.train.texts, data.train.labels, strict=True):
        if review not in tested:
            for sentence in re.split(rf"{BREAK_TAGS}|(?<=[^A-Z]\w[.!?])\s+", review):
                yield Text("reviews", sentence, 1 if label == "positive" else -1)
