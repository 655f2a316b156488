"""An evaluation as one HTML page that needs no other file, no script and no network."""

import os
from datetime import date
from html import escape

import numpy as np
from msgspec.structs import asdict

from alsoliked.errors import import_extra
from alsoliked.evaluation.results import METRICS, Results
from alsoliked.evaluation.tasks import TASKS
from alsoliked.files.output.atomic import replacing

BASELINES = {
    "popular": "a list of the most popular items",
    "trending": "a list of what is trending",
    "most often next": "a list of what most often came next",
    "most bought": "a list of each person's most bought",
}
HEADLINES = {
    "better": "{title} beats {baseline}",
    "no better": "{title} is not clearly better than {baseline}",
    "worse": "{title} loses to {baseline}",
    "too few": "Too few {units} to tell",
}
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2129; background: #fff;
       max-width: 64rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { margin: 0; font-size: clamp(1.4rem, 5vw, 2rem); line-height: 1.2 }
h2 { margin: 2rem 0 .5rem } h3 { margin: 0 }
small, figcaption p { display: block; color: #5b616b; font-size: .85rem;
                      font-weight: normal; margin: 0 }
header { border-left: .4rem solid; padding: .8rem 1rem; margin: .6rem 0 1rem; background: #f5f6f8 }
header p { color: #1d2129; margin: .5rem 0 0 }
.better { color: #17703a } .worse { color: #b3261e } .no-better, .too-few { color: #8a5a00 }
.bars { display: grid; grid-template-columns: auto 1fr auto; gap: .4rem .8rem; align-items: center }
.bars h3 { grid-column: 1 / -1; font-size: 1rem }
.bars i { height: 1.2rem; min-width: 2px; background: #8a8f98 }
.bars i:first-of-type { background: #1f63c6 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem; border-bottom: 1px solid #dfe2e6; text-align: right;
         vertical-align: top }
th:first-child { text-align: left; width: 38% }
.plots { display: grid; gap: 1.5rem; margin-top: 2rem;
         grid-template-columns: repeat(auto-fit, minmax(min(19rem, 100%), 1fr)) }
figure { margin: 0; break-inside: avoid } svg { width: 100%; height: auto }
code { overflow-wrap: anywhere }
@media (max-width: 44rem) {
  tr { display: grid; grid-template-columns: repeat(3, 1fr); border-bottom: 1px solid #dfe2e6 }
  th, td { border: 0; padding: .2rem .3rem .2rem 0; text-align: left }
  th:first-child { grid-column: 1 / -1; width: auto } thead th:first-child { display: none }
  thead { position: sticky; top: 0; background: #fff; font-size: .85rem }
  td small { font-size: .68rem; letter-spacing: -.02em }
}
"""
PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{headline}</title>
<style>{style}</style>
</head>
<body>
<small id="data">Evaluated on {today}, with {data}.</small>
<header class="{outcome}"><h1>{headline}</h1><p>{reasons}</p></header>
<div class="bars"><h3>{units} for whom the top {n} held {hit}</h3>{bars}</div>
<h2>Who was judged</h2>
<p id="who">{split} {who}</p>
<p id="wins">{wins}</p>
<div class="plots">{figures}</div>
{tables}
<h2>How it was measured</h2>
<ul><li>The held-out part was hidden from both sides, which each chose {n} items from the whole
catalogue. A hit is a listed item that was liked in the hidden part.
{notes}<li>The model: {model}. <code>{settings}</code></ul>
</body>
</html>
"""
LISTS = """<h2>All the figures</h2>
<p>Under each is the range that it would very likely fall in with other {units} (a 95% confidence
interval). A difference counts only where its range leaves out 0.</p>"""
RATINGS = """<h2>Predicted ratings</h2>
<p>These are the errors of <code>predict</code>, which has a rating model of its own. They say
nothing of the lists above, and have no part in the verdict.</p>"""


def write_report(results: Results, path: str | os.PathLike[str]) -> None:
    import_extra("matplotlib", "report")
    from alsoliked.evaluation.plots import plots_of

    task, (split, who, *notes) = TASKS[results.task], results.notes
    words = {"title": task.title, "baseline": BASELINES[results.baseline], "units": task.units}
    settings = {key: value for key, value in asdict(results.model).items() if value is not None}
    texts = {
        "headline": HEADLINES[results.outcome].format(**words),
        "today": date.today().isoformat(),
        "data": results.data,
        "outcome": results.outcome.replace(" ", "-"),
        "reasons": results.reasons,
        "units": task.units.capitalize(),
        "hit": task.hit,
        "split": split,
        "who": who,
        "wins": _wins(results),
        "model": results.model.name,
        "settings": ", ".join(f"{key}={value!r}" for key, value in settings.items()),
    }
    figures = (
        f"<figure><figcaption><h3>{title}</h3><p>{escape(caption)}</p></figcaption>"
        f'<div role="img" aria-label="{title}">{svg}</div></figure>'
        for title, caption, svg in plots_of(results)
    )
    (_, _, of_lists), *of_ratings = results.tables()
    tables = [LISTS.format(units=task.units), _table(results, *results.names, of_lists)]
    for _, _, names in of_ratings:
        tables += [RATINGS, _table(results, "Predicted", "Item's mean", names)]
    page = PAGE.format(
        style=STYLE,
        n=results.n,
        bars=_bars(results),
        figures="\n".join(figures),
        tables="\n".join(tables),
        notes="".join(f"<li>{escape(note)}" for note in notes),
        **{name: escape(text, quote=False) for name, text in texts.items()},
    )
    with replacing(path) as file:
        file.write(page.encode())


def _bars(results: Results) -> str:
    shares = results["hit_rate"].value, results["hit_rate"].baseline.value
    longest = max(shares) or 1
    return "".join(
        f'<span>{name}</span><i style="width: {share / longest:.1%}"></i><b>{share:.1%}</b>'
        for name, share in zip(results.names, shares, strict=True)
    )


def _wins(results: Results) -> str:
    own, baseline = results.names
    losses, ties, wins = np.bincount(
        np.sign(results.details[0].ndcg - results.details[1].ndcg).astype(int) + 1, minlength=3
    )
    # With folds, a person has a list in each.
    units = "lists" if results.split == "folds" else TASKS[results.task].units
    return (
        f"{own} did better for {wins:,} {units} and {baseline.lower()} for {losses:,}. "
        f"For {ties:,} they did the same."
    )


def _table(results: Results, own: str, baseline: str, names: list[str]) -> str:
    head = f"<thead><tr><th>Metric<th>{own}<th>{baseline}<th>Difference</thead>"
    return f"<table>{head}<tbody>{''.join(_row(results, name) for name in names)}</tbody></table>"


def _row(results: Results, name: str) -> str:
    metric = results[name]
    columns = ((metric.interval, ".4f"), (metric.baseline, ".4f"), (metric.difference, "+.4f"))
    cells = "".join(
        f"<td>{value:{form}}<small>{low:{form}} to {high:{form}}</small>"
        for (value, low, high), form in columns
    )
    return (
        f'<tr><th scope="row">{results.label(name)}<small>{METRICS[name][1]}</small>'
        f'{cells}<b class="{metric.outcome.replace(" ", "-")}">{metric.outcome}</b>\n'
    )
