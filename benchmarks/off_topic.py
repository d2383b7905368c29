"""How well `novelty` tells texts that fit no label, beside the plain confidence.

Each case's model is kept, so the command resumes. Every threshold comes from validation rows.
"""

import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import app, flags
from sklearn.metrics import roc_auc_score

from bgru_caru import InputError, TextClassifier
from bgru_caru.cli.terminal import format_table
from bgru_caru.data.examples import Examples
from bgru_caru.data.source import Source
from bgru_caru.data.splits import hold_out, sample_rows
from bgru_caru.data.tables.table import ReadOptions
from bgru_caru.data.tables.texts import open_texts
from bgru_caru.files import data_folder, whole_file
from bgru_caru.training.novelty import threshold_for_share

HELD_OUT_INTENTS = 19


class Case(NamedTuple):
    train: Examples
    validation: Examples | None  # With none, the fit is cross-fitted.
    test: Examples
    examples: Sequence[str]  # off topic, for `tune`
    off_topic: Sequence[str]  # to be caught


def rows(name: str, options: ReadOptions | None = None) -> Examples:
    path = str(data_folder() / name)
    return Source(path, options=options or ReadOptions()).load(None).dataset.train


def texts(name: str) -> list[str]:
    return [text for _, text in open_texts(data_folder() / name, ReadOptions(), ())]


def sample(examples: Examples, count: int) -> Examples:
    return examples.take(sample_rows(examples, count, seed=0))


def parted(
    examples: Examples, share: float, purpose: str = "validation"
) -> tuple[Examples, Examples]:
    """A second parting for the same purpose would find its rows already gone."""
    kept, held = hold_out(examples, purpose, 0, share)
    return examples.take(kept), examples.take(held)


def clinc() -> Case:
    train, validation, test = (rows(f"clinc150/{n}.csv") for n in ("train", "validation", "test"))
    examples, off_topic = (texts(f"clinc150/off_topic_{n}.csv") for n in ("validation", "test"))
    return Case(train, validation, test, examples, off_topic)


def held_out_intents(seed: int) -> Case:
    train, test = rows("banking77/train.csv"), rows("banking77/test.csv")
    names = sorted(train.label_counts())
    held = set(np.random.default_rng(seed).choice(names, HELD_OUT_INTENTS, replace=False))
    on, off = (
        [each.where((label in held) == side for label in each.labels) for each in (train, test)]
        for side in (False, True)
    )
    return Case(*parted(on[0], 0.1), on[1], sample(off[0], 100).texts, off[1].texts)


def few_rows() -> Case:
    case = held_out_intents(1)
    return case._replace(train=sample(case.train, 600), validation=None)


def among_requests(examples: Examples) -> Case:
    """The texts to be caught are of another kind altogether."""
    rest, test = parted(sample(examples, 8_000), 0.25, "test")
    requests = sample(rows("banking77/train.csv"), 100).texts
    return Case(*parted(rest, 0.15), test, requests, texts("banking77/test.csv"))


CASES: dict[str, Callable[[], Case]] = {
    "clinc150": clinc,
    "banking77_1": lambda: held_out_intents(1),
    "banking77_2": lambda: held_out_intents(2),
    "banking77_3": lambda: held_out_intents(3),
    "banking77_few": few_rows,
    "mr": lambda: among_requests(Source("mr").load(None).dataset.train),
    "goemotions": lambda: among_requests(
        rows("goemotions/train.tsv", ReadOptions(("1",), ("2",), ",", header=False))
    ),
}
NAMES = flags.DEFINE_list("cases", list(CASES), "What is measured.")
RESULTS = flags.DEFINE_string("results", "runs/off_topic", "Where the models are kept.")


def trained(name: str, case: Case) -> TextClassifier:
    path = Path(RESULTS.value, f"{name}.pickle")
    if not path.exists():
        validation = (case.validation.texts, case.validation.labels) if case.validation else None
        fitted = TextClassifier(verbose=False).fit(case.train.texts, case.train.labels, validation)
        with whole_file(path) as draft:
            draft.write_bytes(pickle.dumps(fitted))
    return pickle.loads(path.read_bytes())


def measure(name: str) -> list[list[str]]:
    case = CASES[name]()
    classifier, both = trained(name, case), [*case.test.texts, *case.off_topic]
    is_off, answers = np.arange(len(both)) >= len(case.test), classifier.predictor.answer(both)
    right = classifier.evaluate(case.test.texts, case.test.labels).right
    assert classifier.record_ and classifier.record_.held_out
    doubts = -classifier.record_.held_out.answers.confidence
    share = classifier.manifest.settings.off_topic_share
    doubtful = -answers.confidence >= threshold_for_share(doubts, np.ones(len(doubts)), share)
    ways = {
        "confidence": (-answers.confidence, doubtful),
        "novelty": (answers.novelty, classifier.off_topic(both)),
    }
    with suppress(InputError):  # It refuses examples that no threshold parts from the rows.
        tuned = classifier.tune(off_topic=case.examples)
        ways["novelty, tuned"] = answers.novelty, tuned.off_topic(both)
    table = []
    for way, (scores, flagged) in ways.items():
        alarms = flagged[~is_off]
        shares = [flagged[is_off], alarms, right & ~alarms, right]
        figures = [roc_auc_score(is_off, scores), *map(np.mean, shares)]
        table.append([name, way, *(f"{100 * each:.1f}" for each in figures)])
    return table


def main(_: Sequence[str]) -> None:
    titles = ["case", "measure", "AUROC", "caught", "false alarms", "right", "with no threshold"]
    print(format_table([titles, *(row for name in NAMES.value for row in measure(name))], names=2))


if __name__ == "__main__":
    app.run(main)
