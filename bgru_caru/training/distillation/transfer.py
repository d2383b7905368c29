"""What a teacher gives a student, and how the teacher itself does."""

import importlib.util
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from bgru_caru.data.examples import Examples
from bgru_caru.data.families import related_to
from bgru_caru.data.soft_labels import SoftLabels
from bgru_caru.data.splits import Split
from bgru_caru.data.store import take
from bgru_caru.data.tables.columns import UNSPACED
from bgru_caru.errors import InputError
from bgru_caru.evaluation.held_out import HeldOut
from bgru_caru.evaluation.scores import Standing
from bgru_caru.files import AnyPath
from bgru_caru.pretrained import public_name
from bgru_caru.runtime.task import Task
from bgru_caru.training.calibration import calibrate
from bgru_caru.training.decision import Objective, label_shares

_TIMED_TEXTS = 1_000
VARIANTS, MOST_TEXTS = 10, 60_000
_PART = re.compile(rf"[{UNSPACED}]\s*|[^\s{UNSPACED}]+\s*")


@dataclass(frozen=True)
class Distillation:
    source: str  # what follows "hf:"
    unlabelled: Sequence[str] | None = None
    epochs: int | None = None
    data_dir: AnyPath | None = None

    def transfer(
        self,
        rows: Split,
        labels: list[str],
        metric: str,
        folder: Path,
        seed: int,
        say: Callable[[str], None],
    ) -> tuple[SoftLabels, Standing]:
        """The teacher learns from the training rows, and meets the others only to be scored."""
        from bgru_caru.training.distillation.teacher import Teacher

        texts = augment(rows.train.texts, seed) if self.unlabelled is None else self.unlabelled
        usable = unrelated(texts, rows.validation + rows.test, "test or validation rows", say)
        teacher = Teacher(
            self.source, rows.train, labels, folder, say, self.epochs, seed, self.data_dir
        )
        kind = "variants of the training texts" if self.unlabelled is None else "unlabelled texts"
        say(f"The teacher labels {len(usable):,} {kind}.")
        task = Task.of(rows.train.multi_label)
        probabilities = task.probabilities(teacher.label(usable) / task.softening).astype(
            np.float32
        )
        name = public_name(f"hf:{self.source}")
        soft = SoftLabels(usable, probabilities, derived=self.unlabelled is None, teacher=name)

        say("Scoring the teacher.")
        known, targets = teacher.label(rows.validation.texts), rows.validation.targets(labels)
        shares = label_shares(rows.train.targets(labels), np.ones(len(rows.train)), len(labels))
        objective = Objective(task, metric, shares, np.ones(len(labels)))
        calibration = calibrate(known, targets, np.ones(len(targets)), objective)
        answers = calibration.answers(teacher.label(rows.test.texts), labels, task)
        scores = HeldOut(rows.test, answers).score(metric)
        return soft, Standing(scores, speed_of(teacher.logits, rows.test.texts))


def unrelated(
    texts: Sequence[str], rows: Examples, kind: str, say: Callable[[str], None]
) -> Sequence[str]:
    """The unlabelled texts that have no near-duplicate among the rows, which are of this kind."""
    usable = take(texts, np.flatnonzero(~related_to(texts, rows)))
    if len(usable) < len(texts):
        say(f"Left out {len(texts) - len(usable):,} texts like {kind}.")
    if not usable:
        raise InputError(f"There are no unlabelled texts but those like {kind}. Give others.")
    return usable


def check_teacher(name: str, dataset: str) -> str:
    """Returns what follows "hf:"."""
    if not name.startswith("hf:"):
        raise InputError(
            f"--teacher must be hf:REPO, as in hf:FacebookAI/roberta-base, not {name}."
        )
    if not all(map(importlib.util.find_spec, ["torch", "transformers"])):
        raise InputError('--teacher needs PyTorch and transformers: pip install ".[teacher]"')
    tuned = re.search(r"(?i)(?<![a-z])(sst|mr|rotten.?tomatoes)(?![a-z])", name.rpartition("/")[2])
    if tuned and re.fullmatch(r"mr|sst\d(_sentences)?", dataset):
        raise InputError(
            f"{name} is named as if it were tuned on {tuned[0]}, and SST and MR have the same "
            "sentences, so it would know the test rows. Choose a teacher that wasn't."
        )
    return name.removeprefix("hf:")


def speed_of(answer: Callable[[Sequence[str]], object], texts: Sequence[str]) -> float:
    """Texts a second, from raw strings, after a warm-up."""
    texts = texts[:_TIMED_TEXTS]
    answer(texts[:8])
    started = time.perf_counter()
    answer(texts)
    return len(texts) / (time.perf_counter() - started)


def augment(texts: Sequence[str], seed: int) -> list[str]:
    random = Random(seed)

    def draw() -> list[str]:
        return _PART.findall(random.choice(texts) + " ") or [""]

    def cut(parts: list[str]) -> int:
        return random.randint(0, len(parts))

    def variant() -> list[str]:
        parts, other = draw(), draw()
        match random.choice(["drop", "replace", "crop", "splice"]):
            case "drop":
                return [part for part in parts if random.random() > 0.2]
            case "replace":
                return [part if random.random() > 0.25 else random.choice(other) for part in parts]
            case "crop":
                size = max(cut(parts), min(len(parts), 3))
                return parts[random.randint(0, len(parts) - size) :][:size]
        return parts[: cut(parts)] + other[cut(other) :]

    made = ("".join(variant()).strip() for _ in range(min(VARIANTS * len(texts), MOST_TEXTS)))
    return list(dict.fromkeys(filter(None, made)))
