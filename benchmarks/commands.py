"""Whole commands, from their start to their exit."""

import csv
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks import ours
from benchmarks.timing import apart
from benchmarks.workload import Workload

BGRU_CARU = [sys.executable, "-m", "bgru_caru"]


def one_line(work: Workload, rounds: int) -> None:
    predict = [*BGRU_CARU, "predict", f"--model_dir={work.export}"]
    commands = [[sys.executable, "-c", "import keras"], predict]
    times = [[_run(each, "not bad at all\n")[0] for each in commands] for _ in range(rounds)]
    peer, own = map(statistics.median, zip(*times, strict=True))
    ratios = sorted(own / peer for peer, own in times)
    print(
        f"  import keras {peer:.1f} s, and predict {own:.1f} s: {statistics.median(ratios):.1f} "
        f"times as long ({ratios[0]:.1f} to {ratios[-1]:.1f})"
    )


def long_file(work: Workload, rows: int) -> None:
    """The bare model is the SavedModel on texts in memory, timed before and after."""
    with tempfile.TemporaryDirectory() as name:
        source = Path(name, "in.csv")
        _write(source, ["id", "text"], zip(range(rows), itertools.cycle(work.texts)))
        before = apart(_bare_rate, work)
        flags = [f"--model_dir={work.export}", f"--input={source}", f"--output={name}/out.csv"]
        seconds, gib = _run([*BGRU_CARU, "predict", *flags])
        bare = max(before, apart(_bare_rate, work))
    print(
        f"  {rows:,} rows in {seconds:.0f} s and {gib:.2f} GiB: {rows / seconds:,.0f} a second, "
        f"which is {rows / seconds / bare:.0%} of the bare model's {bare:,.0f}"
    )


def growing_file(work: Workload, sizes: Iterable[int], flags: Sequence[str]) -> None:
    """One epoch on files that are sorted by label. Two further words make each row differ."""
    common = [word for word in work.words if word.isalpha()][:2000]
    for rows in sizes:
        endings = map(" ".join, itertools.product(common, repeat=2))
        picks = sorted((row % len(work.texts) for row in range(rows)), key=work.targets.__getitem__)
        lines = ((f"{work.texts[i]} {next(endings)}", work.labels[work.targets[i]]) for i in picks)
        with tempfile.TemporaryDirectory() as name:
            _write(Path(name, "in.csv"), ["text", "label"], lines)
            paths = [f"--dataset={name}/in.csv", f"--export_dir={name}/a", f"--run_dir={name}/b"]
            seconds, gib = _run([*BGRU_CARU, "train", "--epochs=1", *paths, *flags])
        print(f"  {rows:>9,} rows: {seconds:>5.0f} s, {gib:.2f} GiB", flush=True)


def _bare_rate(work: Workload) -> float:
    label_all = ours.saved_model(work)
    label_all()
    started = time.perf_counter()
    label_all()
    return len(work.texts) / (time.perf_counter() - started)


def _write(path: Path, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(itertools.chain([header], rows))


def _run(command: Sequence[str], stdin: str = "") -> tuple[float, float]:
    """Returns the seconds and the peak GiB."""
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as said:
        print(stdin, end="", file=given, flush=True)
        given.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=given, stdout=said, stderr=said)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            said.seek(0)
            raise RuntimeError(said.read())
    return time.perf_counter() - started, usage.ru_maxrss / 2**20
