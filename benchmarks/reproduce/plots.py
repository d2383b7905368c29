"""The page's pictures."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.ticker import MaxNLocator

from benchmarks.reproduce.runs import Result


def draw_curves(results: dict[str, Result], path: Path) -> None:
    figure = Figure((8, 2.8), layout="constrained")
    names = {"loss": "Training loss", "validation_accuracy": "Validation accuracy"}
    for axes, (key, title) in zip(figure.subplots(1, 2), names.items(), strict=True):
        for label, result in results.items():
            values = result.curve(key)
            axes.plot(range(1, len(values) + 1), values, label=label)
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.axes[0].legend(fontsize="small")
    _save(figure, path)


def draw_attention(sentences: list[dict[str, Any]], path: Path) -> None:
    figure = Figure((8, 0.42 * len(sentences)))
    for row, sentence in enumerate(sentences):
        last: Any = figure.text(0.01, 1 - (row + 0.6) / len(sentences), f"{sentence['label']}:")
        last.set(family="monospace", color="grey")
        most = max(alpha for _, alpha in sentence["words"])
        for word, alpha in sentence["words"]:
            shade = {"color": (1, 0.5, 0, alpha / most), "linewidth": 0, "pad": 2}
            beside: dict[str, Any] = {"xycoords": last, "textcoords": "offset points"}
            last = figure.add_artist(
                Annotation(word, (1, 0), (6, 0), va="bottom", bbox=shade, **beside)
            )
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100, metadata={"Software": None})
