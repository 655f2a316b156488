"""A shelf's report as one HTML page that needs no other file, no script and no network."""

import datetime
import os
from functools import partial
from html import escape
from typing import Any

from alsoliked.errors import import_extra
from alsoliked.evaluation.report import STYLE
from alsoliked.files.output.atomic import replacing
from alsoliked.live.db.address import refuse_database
from alsoliked.live.outcomes.results import Report, Table

_PLOTTED = {"lists": "Lists shown", "click_rate": "Click rate", "revenue": "Revenue credited"}
_CLASSES = {"winner": "better", "fault": "worse", "undecided": "too-few", "mixed": "no-better"}
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>The shelf {shelf}</title>
<style>{style} th:first-child {{ width: auto }}</style>
</head>
<body>
<header class="{outcome}"><h1>The shelf {shelf}</h1><p>{verdict}</p></header>
<div class="plots">{figures}</div>
{tables}
<p><small>Days are in UTC. Clicks and purchases count on the day on which their list was shown.
Variants are compared on all that their people did, and you may look as often as you like.</small>
</body>
</html>
"""


def write_page(report: Report, path: str | os.PathLike[str]) -> None:
    refuse_database(path)
    import_extra("matplotlib", "report")
    from alsoliked.evaluation.plots import svg_of

    figures = (
        f'<figure><figcaption><h3>{title}</h3></figcaption><div role="img" aria-label="{title}">'
        f"{svg_of(title, partial(_by_day, name=name), report)}</div></figure>"
        for name, title in _PLOTTED.items()
        if report.days
    )
    experiment = report.experiment
    page = _PAGE.format(
        style=STYLE,
        shelf=escape(report.shelf),
        outcome=_CLASSES[experiment.outcome] if experiment else "",
        verdict=escape(experiment.verdict) if experiment else "It has no experiment.",
        figures="\n".join(figures),
        tables="\n".join(map(_table, report.tables())),
    )
    with replacing(path) as file:
        file.write(page.encode())


def _by_day(axes: Any, report: Report, name: str) -> None:
    days, last = report.days, len(report.days) - 1
    axes.bar(range(len(days)), [getattr(day, name) for day in days], color="#1f63c6")
    places = sorted({0, last // 2, last})
    dates = (datetime.date.fromisoformat(str(days[place].day)) for place in places)
    axes.set_xticks(places, [f"{date:%d %b}" for date in dates])
    axes.set_xlim(-1, max(last, 6) + 1)
    axes.yaxis.set_major_formatter("{x:.1%}" if name == "click_rate" else "{x:,g}")


def _table(table: Table) -> str:
    rows = (
        f'<tr><th scope="row"><bdi>{escape(label)}</bdi><td>{"<td>".join(figures)}'
        for label, *figures in zip(*table.columns.values(), strict=True)
    )
    head = "".join(f"<th>{name.capitalize()}" for name in table.columns)
    return f"<h2>{table.title}</h2><table><thead><tr>{head}</thead>{''.join(rows)}</table>"
