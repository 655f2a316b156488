"""The report's plots, as SVG to stand inside a page. No id or title is drawn in any of them."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from alsoliked.evaluation.metrics import FEWEST_PEOPLE, Estimate
from alsoliked.evaluation.results import Results
from alsoliked.kernels.arrays import Array

COLOURS = ("#1f63c6", "#8a8f98")
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a8f98",
    "legend.frameon": False,
}


class Plot(NamedTuple):
    title: str
    caption: str
    svg: str


def plots_of(results: Results) -> Iterator[Plot]:
    drawings = [
        (_by_history, "On whom", "The overall score by length of history, with 95% intervals."),
        (_by_length, "By list length", "The share of the hidden items that is found."),
        (_spread, "Spread over the catalogue", "The lower the curve, the more varied the lists."),
    ]
    if results.task == "bought-together":
        # Each basket is asked about with one item.
        del drawings[0]
    for draw, title, caption in drawings:
        yield Plot(title, caption, svg_of(title, draw, results))


def svg_of(title: str, draw: Callable[[Axes, Any], None], subject: Any) -> str:
    # The salt keeps one plot's inner ids apart from another's, and the same from run to run.
    with matplotlib.rc_context({**STYLE, "svg.hashsalt": title}):
        figure, text = Figure((4.4, 3.1), layout="constrained"), io.StringIO()
        draw(axes := figure.add_subplot(), subject)
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside upper right", ncols=2)
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=blank)
    # HTML needs neither the XML preamble nor its namespaces, and the groups' ids would repeat.
    svg = text.getvalue()[text.getvalue().index("<svg") :]
    return re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg)


def _sides(results: Results) -> Iterator[tuple[int, str, str]]:
    return zip((0, 1), results.names, COLOURS, strict=True)


def _by_length(axes: Axes, results: Results) -> None:
    for side, label, colour in _sides(results):
        recall = results.details[side].recall_by_length
        marker = "o" if len(recall) <= 30 else ""
        axes.plot(np.arange(len(recall)) + 1, recall, marker=marker, color=colour, label=label)
    axes.set(xlabel="Items in the list", ylabel="Found (recall)", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _by_history(axes: Axes, results: Results) -> None:
    histories = results.details[0].histories
    count = int(np.clip(len(histories) // FEWEST_PEOPLE, 1, 4))
    firsts = np.unique(np.quantile(histories, np.arange(count) / count, method="lower"))
    groups = [np.searchsorted(firsts, histories, "right") - 1 == n for n in range(len(firsts))]
    for side, label, colour in _sides(results):
        means = [_mean(results.details[side].ndcg[group]) for group in groups]
        values = np.array([mean.value for mean in means])
        margins = np.array([mean.margin for mean in means])
        whiskers = np.minimum(margins, values), np.minimum(margins, 1 - values).clip(0)
        places = np.arange(len(groups)) + 0.38 * side - 0.19
        axes.bar(places, values, 0.36, yerr=whiskers, color=colour, label=label)
    spans = [sorted({histories[group].min(), histories[group].max()}) for group in groups]
    axes.set_xticks(range(len(groups)), ["\N{EN DASH}".join(map(str, span)) for span in spans])
    axes.set(xlabel="Items in the person's history", ylabel=f"Score ({results.label('ndcg')})")


def _mean(values: Array) -> Estimate:
    return Estimate.of_mean(values, np.arange(len(values)), len(values))


def _spread(axes: Axes, results: Results) -> None:
    for side, label, colour in _sides(results):
        shown = np.sort(results.details[side].times_shown)[::-1]
        counts = np.unique(np.geomspace(1, len(shown), 150).round().astype(int))
        shares = np.cumsum(shown)[counts - 1] / max(1, shown.sum())
        axes.plot(counts, shares, color=colour, label=label, linewidth=2)
    axes.set(xscale="log", xlabel="The most recommended items", ylabel="Their share of all lists")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
