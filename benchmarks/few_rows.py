"""Accuracy against the number of labelled rows, for `auto` and its peers. It skips what is done."""

import itertools
import json
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from benchmarks import few_row_peers as peers
from benchmarks.accuracy_sets import load_rows
from benchmarks.few_row_peers import Draw, Trained
from bgru_caru import TextClassifier
from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.evaluation.scores import Scores
from bgru_caru.files import data_folder, whole_file

TITLES = {
    "banking77": "Banking77",
    "clinc150": "CLINC150",
    "mr": "MR",
    "subj": "Subj",
    "sentiment140": "Tweets",
    "amazon": "Amazon",
}
MOST_TESTED, MOST_UNLABELLED, TIMED = 3_000, 20_000, 512
COLOURS = {
    "TF-IDF": "tab:gray",
    "model2vec": "tab:green",
    "MiniLM": "tab:blue",
    "SetFit": "tab:purple",
    "auto": "tab:orange",
    "auto-unlabelled": "tab:red",
}
TO_BEAT = ("TF-IDF", "MiniLM")


def auto(draw: Draw, unlabelled: bool = False, named: bool = True) -> Trained:
    """Unless they are `named`, the labels are numbers, which tell it nothing."""
    start_tensorflow()
    names, numbers = np.unique(draw.rows.labels, return_inverse=True)
    classifier = TextClassifier(verbose=False).fit(
        draw.rows.texts,
        draw.rows.labels if named else numbers,
        unlabelled=draw.others if unlabelled else None,
    )
    return Trained(
        classifier.predict if named else lambda texts: names[classifier.predict(texts)],
        likeliest=lambda texts: names[classifier.predict_proba(texts).argmax(axis=1)],
        interval=classifier.manifest.own_scores.get("accuracy_interval"),
    )


CONTENDERS: dict[str, Callable[[Draw], Trained]] = {
    "TF-IDF": peers.tf_idf,
    "model2vec": peers.model2vec,
    "MiniLM": peers.minilm,
    "SetFit": peers.setfit,
    "auto": auto,
    "auto-unlabelled": lambda draw: auto(draw, unlabelled=True),
    "auto-unnamed": lambda draw: auto(draw, named=False),
}
SETS = flags.DEFINE_list("sets", list(TITLES), "Those of benchmarks.accuracy_sets.")
SIZES = flags.DEFINE_list("sizes", "100,300,1000", "The labelled rows in a draw.")
SEEDS = flags.DEFINE_list("seeds", "0,1,2", "Each draws other rows.")
NAMES = flags.DEFINE_list("contenders", list(CONTENDERS), "Who is run. All that is done is shown.")
RESULTS = flags.DEFINE_string("results", "runs/few_rows", "Where the results are kept.")
FIGURE = flags.DEFINE_enum(
    "figure",
    "accuracy",
    ["accuracy", "macro_f1", "likeliest"],
    "What is shown. likeliest is the accuracy of the likeliest label, whatever was decided.",
)
PICTURE = flags.DEFINE_string("picture", None, "Where to draw them, if anywhere.")

Key = tuple[str, int, int]  # a draw's set, size and seed
Results = dict[str, dict[Key, dict[str, Any]]]  # by contender


def run_set(name: str, folder: Path) -> None:
    rows = load_rows(name, data_folder(None))
    pool = rows.train + rows.validation
    test = rows.test.take(np.random.default_rng(0).permutation(len(rows.test))[:MOST_TESTED])
    texts = list(test.texts)
    for seed, size, contender in itertools.product(SEEDS.value, SIZES.value, NAMES.value):
        if (path := folder / contender / f"{name}-{size}-{seed}.json").exists():
            continue
        order = np.random.default_rng([int(seed), int(size)]).permutation(len(pool))
        drawn, others = np.split(order, [int(size)])
        draw = Draw(pool.take(drawn), list(pool.take(others[:MOST_UNLABELLED]).texts), folder)
        started = time.process_time()
        trained = CONTENDERS[contender](draw)
        fitted = time.process_time()
        trained.predict(texts[:TIMED])
        speed = len(texts[:TIMED]) / (time.process_time() - fitted)
        answers = (trained.again or trained.predict)(texts)
        scores = Scores(test.labels, list(answers), sorted(pool.label_counts()))
        likeliest = trained.likeliest(texts) if trained.likeliest else answers
        result = scores.headline() | {
            "likeliest": np.mean(likeliest == np.array(test.labels)),
            "seconds": fitted - started,
            "texts_a_second": speed,
            "interval": trained.interval,
        }
        with whole_file(path) as draft:
            draft.write_text(json.dumps(result))
        print(f"{path.stem:24}{contender:18}{result['accuracy']:.1%}", flush=True)


def read_results(folder: Path) -> Results:
    results: Results = {}
    for contender, name in itertools.product(CONTENDERS, SETS.value):
        for path in sorted((folder / contender).glob(f"{name}-*.json")):
            _, size, seed = path.stem.split("-")
            own = results.setdefault(contender, {})
            own[name, int(size), int(seed)] = json.loads(path.read_text())
    return results


def by_size(draws: Collection[Key], name: str) -> dict[int, list[Key]]:
    sizes = sorted({size for each, size, _ in draws if each == name})
    return {size: [draw for draw in draws if draw[:2] == (name, size)] for size in sizes}


def mean_of(results: Results, contender: str, draws: Sequence[Key]) -> float:
    return 100 * float(np.mean([results[contender][draw][FIGURE.value] for draw in draws]))


def show(results: Results) -> None:
    """A lead is over the better peer for each set and size, on the contender's own draws."""
    print(
        f"{FIGURE.value}, %, and its lead:",
        *SETS.value,
        "mean",
        "seconds",
        "texts/s",
        "draws",
        sep="\t",
    )
    for contender, own in results.items():
        figures: list[Any] = []
        for name in SETS.value:
            cells = by_size(own, name).values()
            ours = [mean_of(results, contender, draws) for draws in cells]
            best = [max(mean_of(results, peer, draws) for peer in TO_BEAT) for draws in cells]
            figures.append(
                (np.mean(ours), np.mean(ours) - np.mean(best)) if cells else (np.nan,) * 2
            )
        shown = (f"{a:.1f} ({b:+.1f})" for a, b in [*figures, np.nanmean(figures, axis=0)])
        costs = [[each[cost] for each in own.values()] for cost in ("seconds", "texts_a_second")]
        print(f"{contender:26}", *shown, *np.median(costs, axis=1).round(1), len(own), sep="\t")
    for contender, own in results.items():
        if told := [each for each in own.values() if each["interval"]]:
            below = sum(each["accuracy"] < each["interval"][0] for each in told)
            above = sum(each["accuracy"] > each["interval"][1] for each in told)
            print(f"{contender}: {below} below its own interval and {above} above, of {len(told)}.")


def draw_curves(results: Results, path: Path) -> None:
    figure = Figure((9, 5), layout="constrained")
    for axes, name in zip(figure.subplots(2, 3, sharex=True).flat, TITLES, strict=True):
        for contender, colour in COLOURS.items():
            cells = by_size(results[contender], name)
            means = [mean_of(results, contender, draws) for draws in cells.values()]
            width = 2.2 if contender.startswith("auto") else 1
            label = contender.replace("-unlabelled", " with --unlabelled")
            axes.plot(list(cells), means, ".-", color=colour, linewidth=width, label=label)
        sizes = list(by_size(results["auto"], name))
        axes.set(xscale="log", title=TITLES[name])
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(alpha=0.25)
    figure.supxlabel("Labelled rows")
    figure.supylabel("Accuracy, %")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(COLOURS))
    figure.savefig(path, dpi=100, metadata={"Software": None})


def main(_: Sequence[str]) -> None:
    folder = Path(RESULTS.value)
    for name in SETS.value if NAMES.value else ():
        run_set(name, folder)
    results = read_results(folder)
    if all(set(own) <= set(results.get(peer, ())) for own in results.values() for peer in TO_BEAT):
        show(results)
    if PICTURE.value:
        draw_curves(results, Path(PICTURE.value))


if __name__ == "__main__":
    app.run(main)
