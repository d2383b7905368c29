"""Pretrains auto's network on the texts in $BGRU_CARU_DATA_DIR. It resumes where it stopped."""

import functools
from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.files import data_folder
from bgru_caru.pretrained import english
from pretraining.targets import make_targets

WORK_DIR = flags.DEFINE_string("work_dir", "runs/pretraining", "Where each step's result is kept.")
OUTPUT = flags.DEFINE_string("output", str(english.FILE), "Where the weights go.")


def main(_: Sequence[str]) -> None:
    work_dir = Path(WORK_DIR.value)
    targets = make_targets(data_folder(None), work_dir)
    start_tensorflow()
    from pretraining.student import STAGES, Student

    student = Student(targets)
    for name, stage in STAGES.items():
        student.train(stage, work_dir / f"{name}.npz", functools.partial(print, flush=True))
    english.write(targets.words.tolist(), student.weights(), Path(OUTPUT.value))
    print(f"Wrote {OUTPUT.value}.")


if __name__ == "__main__":
    app.run(main)
