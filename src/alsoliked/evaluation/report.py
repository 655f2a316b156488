"""An evaluation as one HTML page that needs no other file, no script and no network."""

import os
from html import escape

from msgspec.structs import asdict

from alsoliked.errors import import_extra
from alsoliked.evaluation.results import Evaluation
from alsoliked.files.output.atomic import replacing

MEANINGS = {
    "ndcg": "Likes found, with more credit near the top. This decides the verdict.",
    "precision": "The share of a list that the person went on to like.",
    "recall": "The share of a person's held-out likes that their list has.",
    "map": "Precision at each like found, averaged.",
    "mrr": "One over the rank of the first like found.",
    "hit_rate": "The share of people whose list has any like.",
    "coverage": "The share of the catalogue that is in some list.",
    "variety": "How unlike each other the items of a list are, from 0 to 1.",
    "novelty": "How little known the listed items are. One more means half as many likers.",
    "rmse": "The error of predicted ratings, large misses counting more. Lower is better.",
    "mae": "The mean error of predicted ratings. Lower is better.",
}
HEADLINES = {
    "better": "Better than popular",
    "no better": "No better than popular",
    "worse": "Worse than popular",
    "too few": "Too few people to tell",
}
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1d2129; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0 } h2 { margin-top: 2rem } h3 { margin: 0 }
small, figcaption p { color: #5b616b; font-size: .85rem; font-weight: normal; margin: 0 }
small { display: block }
header { border-left: .4rem solid; padding: .5rem 1rem; background: #f5f6f8 }
header p { color: #1d2129; margin: .3rem 0 }
.better { color: #17703a } .worse { color: #b3261e } .no-better, .too-few { color: #8a5a00 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem; border-bottom: 1px solid #dfe2e6; text-align: right }
td { white-space: nowrap } th:first-child { text-align: left; min-width: 11rem }
.plots { display: grid; gap: 1.5rem; margin-top: 2rem;
         grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)) }
figure { margin: 0; break-inside: avoid } svg { width: 100%; height: auto }
code { overflow-wrap: anywhere }
"""
PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{headline}: an alsoliked evaluation</title>
<style>{style}</style>
</head>
<body>
<header class="{outcome}"><h1>{headline}</h1><p>{verdict}</p></header>
<h2>The figures</h2>
<p>Part of the data was hidden from the model, which then chose {n} items for each person from the
whole catalogue. Popular gives everyone the most liked items that they have not seen. Under each
figure is its 95% confidence interval; a difference counts only where its interval leaves out 0.</p>
<div class="scroll"><table>
<thead><tr><th>Metric<th>{name}<th>Popular<th>Difference<th>Outcome</thead>
<tbody>{rows}</tbody>
</table></div>
<div class="plots">{figures}</div>
<h2>How it was measured</h2>
<ul>{notes}<li>The model: {name}. <code>{settings}</code></ul>
</body>
</html>
"""


def write_report(evaluation: Evaluation, path: str | os.PathLike[str]) -> None:
    import_extra("matplotlib", "report")
    from alsoliked.evaluation.plots import plots_of

    figures = (
        f"<figure><figcaption><h3>{title}</h3><p>{escape(caption)}</p></figcaption>"
        f'<div role="img" aria-label="{title}">{svg}</div></figure>'
        for title, caption, svg in plots_of(evaluation)
    )
    settings = {key: value for key, value in asdict(evaluation.model).items() if value is not None}
    page = PAGE.format(
        style=STYLE,
        headline=HEADLINES[evaluation.outcome],
        outcome=evaluation.outcome.replace(" ", "-"),
        verdict=escape(evaluation.verdict),
        n=evaluation.n,
        name=escape(evaluation.model.name),
        rows="\n".join(_row(evaluation, name) for name in evaluation.metrics),
        figures="\n".join(figures),
        notes="".join(f"<li>{escape(note)}" for note in evaluation.notes),
        settings=escape(", ".join(f"{key}={value!r}" for key, value in settings.items())),
    )
    with replacing(path) as file:
        file.write(page.encode())


def _row(evaluation: Evaluation, name: str) -> str:
    metric = evaluation[name]
    columns = ((metric.interval, ".4f"), (metric.popular, ".4f"), (metric.difference, "+.4f"))
    cells = "".join(
        f"<td>{value:{form}}<small>{low:{form}} to {high:{form}}</small>"
        for (value, low, high), form in columns
    )
    return (
        f'<tr><th scope="row">{evaluation.label(name)}<small>{escape(MEANINGS[name])}</small>'
        f'{cells}<td class="{metric.outcome.replace(" ", "-")}">{metric.outcome}'
    )
