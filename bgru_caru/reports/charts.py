"""The report's charts, as SVG to stand inside a page. No text of a user's is drawn in them."""

import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bgru_caru.evaluation.reliability import Reliability
from bgru_caru.training.stopping import History

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLUE, _GREY, _ORANGE = "#217ddc", "#8c959f", "#e66101"
_STYLE = {
    "svg.fonttype": "none",  # text, which can be searched and read aloud, and not its outlines
    "axes.grid": True,
    "grid.color": "#eaeef2",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.marker": ".",
    "legend.frameon": False,
}
_ROUND_STEPS = [1, 2, 5, 10]
_CURVE_POINTS = 50


def learning_curve(histories: Sequence[History], figure: str) -> str:
    """`figure` is "loss" or "accuracy". Each fold has its own lines."""

    def draw(axes: "Axes") -> None:
        from matplotlib.ticker import MaxNLocator, PercentFormatter

        for name, key, colour, dashes in [
            ("training", figure, _GREY, "--"),
            ("validation", f"validation_{figure}", _BLUE, "-"),
        ]:
            curves = [[epoch[key] for epoch in each] for each in histories if key in each[0]]
            for fold, values in enumerate(curves):
                epochs = range(1, len(values) + 1)
                axes.plot(epochs, values, ls=dashes, color=colour, label=None if fold else name)
        axes.set(xlabel="epoch", ylabel=figure, xlim=(0.5, max(map(len, histories)) + 0.5))
        axes.locator_params("x", nbins=6, steps=_ROUND_STEPS, integer=True, min_n_ticks=1)
        axes.yaxis.set_major_locator(MaxNLocator(7, steps=_ROUND_STEPS))
        # A flat curve would otherwise be magnified until its ticks were 0.7541 and 0.7542.
        low, high = axes.get_ylim()
        axes.set_ylim(max(low - 0.03, 0), high + 0.03)
        if figure == "accuracy":
            axes.set_ylim(top=min(high + 0.03, 1.01))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    return _svg(draw)


def reliability_diagram(reliability: Reliability) -> str:
    def draw(axes: "Axes") -> None:
        bins = reliability.bins
        axes.plot([0, 1], [0, 1], "--", color=_GREY, marker="", label="perfect")
        points = ([each[name] for each in bins] for name in ("confidence", "accuracy"))
        axes.plot(*points, color=_BLUE, label="measured")
        axes.set(xlabel="confidence", ylabel="accuracy")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:.0%}")

    return _svg(draw)


def precision_curve(reliability: Reliability) -> str:
    """What abstaining on the least confident rows would buy, and where the model stands."""

    def draw(axes: "Axes") -> None:
        _, shares, precisions = zip(*precision_by_share(reliability, _CURVE_POINTS), strict=True)
        axes.plot(shares, precisions, color=_BLUE, marker="", label="by threshold")
        own = reliability.abstention or {"answered": 1, "precision": reliability.right.mean()}
        if own["precision"] is not None:
            point = np.array([own["answered"], own["precision"]])
            axes.plot(*point, "o", color=_ORANGE, clip_on=False, label="this model")
        low = axes.get_ylim()[0]
        axes.set(xlabel="share answered", ylabel="precision", xlim=(0, 1))
        axes.set_ylim(max(min(low, 0.95), 0), 1.005)
        axes.locator_params("y", nbins=6, steps=_ROUND_STEPS)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:.0%}")

    return _svg(draw)


def precision_by_share(reliability: Reliability, steps: int) -> list[tuple[float, float, float]]:
    """At about so many even steps: a threshold, the share that reaches it, and their precision."""
    order = np.argsort(-reliability.confidence)
    confidence, right = reliability.confidence[order], np.cumsum(reliability.right[order])
    wanted = np.ceil(np.arange(1, steps + 1) * len(order) / steps).astype(int)
    # No threshold can part two rows of the same confidence.
    counts = np.unique(np.searchsorted(-confidence, -confidence[wanted - 1], "right")).tolist()
    return [(float(confidence[n - 1]), n / len(order), float(right[n - 1] / n)) for n in counts]


def _svg(draw: Callable[["Axes"], None]) -> str:
    # Only a report needs it. Without pyplot, there is no window and no list of open figures.
    from matplotlib import style
    from matplotlib.figure import Figure

    # The user's own style is set aside while we draw, and then put back.
    with style.context(_STYLE, after_reset=True), io.StringIO() as file:
        figure = Figure((3.8, 3), layout="constrained")
        draw(figure.subplots())
        figure.legend(loc="outside upper center", ncols=2)
        figure.savefig(
            file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
        return "<svg" + file.getvalue().partition("<svg")[2]  # A page takes no XML prologue.
