"""A teacher that needs no training, and no PyTorch: a linear probe on a frozen sentence encoder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bgru_caru.data.soft_labels import SoftLabels
from bgru_caru.data.store import take
from bgru_caru.errors import InputError
from bgru_caru.pretrained import public_name
from bgru_caru.pretrained.encoder import START_CHARACTERS, Encoder
from bgru_caru.training.distillation.transfer import MOST_TEXTS, unrelated
from bgru_caru.training.pretrained_start import probed_rows, sentence_vectors
from bgru_caru.training.probe import Probe
from bgru_caru.training.recipe import Shape, choose_encoder
from bgru_caru.training.rows import TrainingRows

# Past both of these, the fine-tuned network is as accurate as the probe, or more so.
ENOUGH_ROWS, _ENOUGH_TO_A_LABEL = 2_000, 15
_MOST_PROBABILITIES = 50_000_000
# Our own vectors know better than MiniLM's how a text is meant, so the probe has them too.
_OWN_WEIGHT = 0.8


def teach(
    rows: TrainingRows, texts: Sequence[str], name: str, data_dir: Path, say: Callable[[str], None]
) -> SoftLabels | None:
    """Labels the texts, and again for each fold, by a probe of only that fold's training rows.

    Args:
        name: The encoder's, as `choose_encoder` takes it.
    """
    if (count := len(rows.splits.final.train)) > max(
        ENOUGH_ROWS, _ENOUGH_TO_A_LABEL * len(rows.classes)
    ):
        say(
            f"From {count:,} labelled rows the model learns more than a frozen encoder can teach, "
            "so the unlabelled texts are left out. A --teacher could still use them."
        )
        return None
    if (source := choose_encoder(name, rows.examples.texts)) is None:
        raise InputError(
            "Unlabelled texts need a sentence encoder, and the default reads only Latin script. "
            "Name one with --encoder=hf:REPO, fine-tune a --teacher, or leave the texts out."
        )
    if len(texts) > (most := min(_MOST_PROBABILITIES // len(rows.classes), MOST_TEXTS)):
        say(f"Of the {len(texts):,} unlabelled texts, a sample of {most:,} is enough.")
        texts = take(texts, np.sort(np.random.default_rng(0).choice(len(texts), most, False)))
    texts = unrelated(texts, rows.examples, "labelled rows", say)
    say(f"The encoder reads {len(texts):,} unlabelled texts.")

    splits = rows.splits
    samples = [probed_rows(rows, fold) for fold in (splits.final, *splits.folds)]
    needed = np.unique(np.concatenate(samples))
    parts = [rows.names, take(rows.examples.texts, needed), texts]
    read = [text[:START_CHARACTERS] for part in parts for text in part]
    vectors = Encoder(source, data_dir).vectors(read)
    if Shape.of(read).english:
        vectors = np.hstack([vectors, _OWN_WEIGHT * sentence_vectors(read)])
    names, labelled, unlabelled = np.split(vectors, np.cumsum(list(map(len, parts[:2]))))
    task, answers = rows.task, []
    for number, own in enumerate(samples):
        known = labelled[needed.searchsorted(own)], rows.targets[own], rows.weights[own]
        probe = Probe(*known, names, task).fit(unlabelled)
        dealt = unlabelled[number - 1 :: len(splits.folds)] if number else unlabelled
        # A fine-tuned teacher is too sure, and a probe on few rows is too unsure to learn from.
        answers.append(task.probabilities(probe.logits(dealt) * task.softening).astype(np.float32))
    final, *of_folds = answers
    by_fold = np.empty_like(final)
    for number, own in enumerate(of_folds):
        by_fold[number :: len(of_folds)] = own
    name = public_name(f"hf:{source}")
    return SoftLabels(texts, final, by_fold=by_fold if of_folds else None, teacher=name)
