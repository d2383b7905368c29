"""What the network is pretrained on: texts as ids, and what the teachers make of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bgru_caru.data.ragged import Ragged
from bgru_caru.files import whole_file
from bgru_caru.runtime.vocabulary import ENDING, RESERVED
from pretraining.texts import read_texts
from pretraining.variants import variants
from pretraining.vocabulary import read_words

STATE_STEP = 0.15  # Token states are kept as whole multiples of this, in int8.
_MOST_TOKENS = 48
# The share of each source that MiniLM reads, and that e5 reads too. They cost most of the time.
_READ = {
    "requests": (0.6, 0.15),
    "questions": (1.0, 1.0),
    "encyclopedia": (1.0, 0.5),
    "dictionary": (1.0, 0.25),
    "comments": (1.0, 1.0),
    "framenet": (0.3, 0.12),
    "masc": (1.0, 0.8),
    "pros_cons": (0.5, 0.5),
    "reviews": (0.22, 0.22),
    "variants": (1.0, 0.12),
    "words": (1.0, 1.0),
}
# How many variants are made of each source's texts of up to so many tokens.
_VARIED = {"requests": 130_000, "questions": 50_000, "comments": 90_000, "masc": 30_000}
_MOST_VARIED_TOKENS = 18


@dataclass(frozen=True)
class Targets:
    """Those texts come first that both teachers read, then MiniLM's, then the opinions alone."""

    words: np.ndarray
    table: np.ndarray  # the words' vectors, as other models have them
    values: np.ndarray
    lengths: np.ndarray
    opinions: np.ndarray
    counts: np.ndarray  # of the texts that MiniLM reads, and that e5 does
    minilm: np.ndarray
    states: np.ndarray
    e5: np.ndarray

    @cached_property
    def texts(self) -> Ragged:
        return Ragged(self.values, self.lengths)


def make_targets(data_dir: Path, work_dir: Path) -> Targets:
    """Each step's result is kept in `work_dir`, so a second call goes on where the first ended."""
    chosen = _kept(work_dir / "texts.npz", lambda: _choose_texts(data_dir))
    texts = Ragged(chosen["values"], chosen["lengths"])

    def read(name: str, count: int) -> dict[str, np.ndarray]:
        from pretraining.teachers import Teacher

        teacher = Teacher(name, chosen["words"].tolist())
        vectors, states = teacher.read(texts.take(np.arange(count)), name == "minilm")
        return {name: vectors} | ({"states": states} if len(states) else {})

    minilm = _kept(work_dir / "minilm.npz", lambda: read("minilm", chosen["counts"][0]))
    e5 = _kept(work_dir / "e5.npz", lambda: read("e5", chosen["counts"][1]))
    return Targets(**chosen, **minilm, **e5)


def _kept(path: Path, make: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    if not path.exists():
        arrays = make()
        with whole_file(path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    return dict(np.load(path))


def _choose_texts(data_dir: Path) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    sources, strings, opinions = zip(*read_texts(data_dir), strict=True)
    words, table, real = read_words(strings, data_dir)
    named = np.array(sources)
    usable = (real.reduce(real.values < len(RESERVED)) == 0) & (real.lengths <= _MOST_TOKENS)
    short = usable & (real.lengths > 3) & (real.lengths <= _MOST_VARIED_TOKENS)
    varied = [random.choice(np.flatnonzero(short & (named == n)), k) for n, k in _VARIED.items()]
    made_up = variants(real.take(np.concatenate(varied)), words, table, random)
    alone = np.flatnonzero([not word.startswith(ENDING) for word in words])[len(RESERVED) :]
    texts = Ragged.joined(real, made_up, Ragged(alone.astype(np.int32), np.ones_like(alone)))

    added = ["variants"] * len(made_up) + ["words"] * len(alone)
    opinion = np.r_[opinions, np.full(len(added), np.nan)].astype(np.float32)
    usable = np.r_[usable, np.ones(len(added), bool)]
    shares = np.array([_READ[source] for source in [*sources, *added]])
    read = (random.random((len(texts), 1)) < shares) & usable[:, None]
    rows = random.permutation(np.flatnonzero(read[:, 0] | (usable & ~np.isnan(opinion))))
    rows = rows[np.argsort(-read[rows].sum(axis=1), kind="stable")]
    chosen = texts.take(rows)
    return {
        "words": np.array(words),
        "table": table,
        "values": chosen.values,
        "lengths": chosen.lengths,
        "opinions": opinion[rows],
        "counts": read.sum(axis=0),
    }
