"""One training of an experiment, and its stored result."""

import base64
import dataclasses
import functools
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bgru_caru import __version__
from bgru_caru.data.examples import Dataset, Examples
from bgru_caru.data.source import Source
from bgru_caru.data.splits import DEFAULT_FOLDS, Split, split
from bgru_caru.data.tables.table import ReadOptions
from bgru_caru.files import data_folder, whole_file
from bgru_caru.pretrained import public_name
from bgru_caru.runtime.settings import Settings

# Files in the data folder: the training rows, the test rows, and the text's columns.
SAMPLES = {
    "sentiment140_sample": ("sentiment140/train_sample.csv", "sentiment140/test.csv", "6"),
    "amazon_sample": ("amazon/train_sample.csv", "amazon/test_sample.csv", "2,3"),
}
EXAMPLES = [
    "A warm and clever film with a wonderful cast.",
    "The plot is a tedious mess from start to finish.",
    "It starts slowly, but the last hour is gripping.",
    "Not as funny as it thinks it is.",
]


@dataclass(frozen=True)
class Run:
    dataset: str
    flags: dict[str, Any] = field(default_factory=dict)  # of train.py, beside --preset=paper
    fold: int = 0
    max_examples: int | None = None
    cut: int | None = None  # the words that are kept of each text

    @property
    def name(self) -> str:
        own = {"fold": self.fold + 1 if self.fold else None, "rows": self.max_examples}
        parts: dict[str, Any] = self.flags | own | {"cut": self.cut}
        if "vectors" in parts:
            parts["vectors"] = Path(public_name(parts["vectors"]).partition("@")[0]).name
        model = parts.pop("model")
        rest = (f"{key}={value}" for key, value in sorted(parts.items()) if value is not None)
        return "-".join([self.dataset, model, *rest]).replace(":", "_")

    @property
    def settings(self) -> Settings:
        return Settings.of(preset="paper", **self.flags)

    def but(self, **flags: Any) -> Run:
        return dataclasses.replace(self, flags=self.flags | flags)

    def _data(self) -> Dataset:
        source = Source(self.dataset)
        if self.dataset in SAMPLES:
            train, test, columns = SAMPLES[self.dataset]
            folder = data_folder()
            source = Source(str(folder / train), str(folder / test), ReadOptions((columns,)))
        return source.load(None).dataset

    def data_digest(self) -> str:
        """Changes with the data set's rows and with the way they are split, but not by fold."""
        data, digest = self._data(), hashlib.sha256()
        for part in (data.train, split(data).test):
            for row in zip(part.texts, part.labels, strict=True):
                digest.update(json.dumps(row).encode())
        return digest.hexdigest()[:16]

    def rows(self) -> Split:
        data = self._data()
        rows = split(data, None if data.test else DEFAULT_FOLDS, self.fold, self.max_examples)
        # Sentiment140's test tweets have a label, neutral, that no training tweet has.
        known = rows.train.label_counts()
        parts = rows.train, rows.validation, rows.test.where(y in known for y in rows.test.labels)
        return Split(*map(self._cut, parts))

    def _cut(self, examples: Examples) -> Examples:
        if self.cut is None:
            return examples
        texts = [" ".join(text.split()[: self.cut]) for text in examples.texts]
        return Examples(texts, examples.labels)


@dataclass(frozen=True)
class Result:
    facts: dict[str, Any]

    @functools.cached_property
    def right(self) -> np.ndarray:
        """For each test row."""
        bits = np.frombuffer(base64.b64decode(self.facts["right"]), np.uint8)
        return np.unpackbits(bits, count=self.facts["test_rows"]).astype(bool)

    @property
    def data_digest(self) -> str:
        """Only results that agree in this may be paired or pooled. Those of 0.4 have none."""
        return self.facts.get("data_digest", "")

    def curve(self, figure: str) -> list[float]:
        return [epoch[figure] for epoch in self.facts["history"]]


def stored(run: Run, folder: Path) -> Result | None:
    path = folder / f"{run.name}.json"
    return Result(json.loads(path.read_text("utf-8"))) if path.exists() else None


def train(run: Run, folder: Path, run_dir: Path) -> None:
    """Stores the result in the folder. An interrupted training resumes from `run_dir`."""
    from bgru_caru import TextClassifier

    rows = run.rows()
    classifier = TextClassifier(run_dir=run_dir, **vars(run.settings))
    classifier.fit(
        rows.train.texts, rows.train.labels, (rows.validation.texts, rows.validation.labels)
    )
    scores = classifier.evaluate(rows.test.texts, rows.test.labels)
    facts = {
        "release": __version__,
        "settings": vars(classifier.manifest.settings),
        "data_digest": run.data_digest(),
        "training_rows": len(rows.train),
        "test_rows": scores.examples,
        "accuracy": scores.accuracy,
        "right": base64.b64encode(np.packbits(scores.right).tobytes()).decode(),
        "best_epoch": classifier.manifest.best_epoch,
        "history": [
            {name: round(value, 5) for name, value in epoch.items()}
            for epoch in classifier.manifest.history
        ],
    }
    if run.dataset in ("mr", "sample") and not run.fold and not run.settings.reads_sentences:
        facts["attention"] = [
            {"label": each.label, "words": [[word.text, word.attention] for word in each.words]}
            for each in classifier.explain(EXAMPLES)
        ]
    with whole_file(folder / f"{run.name}.json") as draft:
        draft.write_text(json.dumps(facts) + "\n", "utf-8")
    assert classifier.checkpoint_ is not None
    classifier.checkpoint_.unlink()
