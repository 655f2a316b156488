"""The commands that print ranked lists, each made from the declaration of its question."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import typer

from alsoliked.cli import flags, spark
from alsoliked.cli.sources import open_source
from alsoliked.errors import InputError, UnknownIdError
from alsoliked.files.output.writing import choose_format, readable, write_frame, write_rows
from alsoliked.notices import notice
from alsoliked.ranking.parameters import REQUIRED, Parameter, named_values
from alsoliked.ranking.questions import Question
from alsoliked.ranking.results import Page, Result, as_rows, column_for

REASONS_IN_A_TABLE = 3
# A table leaves out a reason with less than this share of the strongest one's size.
LEAST_SHARE = 0.1


def command_for(question: Question) -> flags.Command:
    parameters = question.parameters

    def run(
        source: str,
        given: flags.Given,
        format: str | None,
        output: str | None,
        everyone: bool = False,
        master: str | None = None,
        block_size: int | None = None,
        **values: Any,
    ) -> None:
        used = [each for each in parameters if values[each.name] not in (None, each.default)]
        _check(question, used, everyone)
        recommender: Any
        write: Callable[[Any], None]
        if spark.wanted(master, block_size):
            spark.check_offered(question.name, *(each.name for each in used))
            job = spark.job(master, block_size, source, given, everyone, output, format)
            recommender, write = job.model, job.write
        else:
            write = partial(write_frame, output=output, format=choose_format(output, format))
            recommender = open_source(source, given, question.needs_model)
            recommender.counts_shelves = False
        arguments = {
            each.name: _resolved(recommender, question, each, values[each.name]) for each in used
        }
        arguments.setdefault("n", values["n"])
        if everyone:
            write(getattr(recommender, f"{question.name}_all")(**arguments))
        else:
            answer = getattr(recommender, question.name)(**arguments)
            show(answer, question.lists, output, format)

    own = [_option("source", flags.Source, REQUIRED), *map(_flag, parameters)]
    own.append(_option("format", flags.Format))
    own.append(_option("output", spark.Output if question.in_bulk else flags.Output))
    if question.in_bulk:
        own.append(_option("everyone", flags.Everyone, False))
        own += [_option("master", spark.Master), _option("block_size", spark.BlockSize)]
    run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    run.__doc__ = question.method.__doc__
    return flags.with_settings(run)


def _option(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _flag(parameter: Parameter) -> inspect.Parameter:
    """What the method requires is an argument, and the rest are options."""
    name, default, about = parameter
    parts, text = list(flags.parts_of(about.json)), about.description
    kind: Any = str
    is_dict = any(get_origin(part) is dict for part in parts)
    if any(get_origin(part) is list for part in parts):
        kind, text = list[str], text if default is REQUIRED else f"{text} Repeats."
    elif get_origin(about.json) is Literal:
        kind = about.json
    elif about.ids is None and not any(get_origin(part) is Literal for part in parts):
        kind = next((each for each in (bool, float, int) if each in parts), str)
    if default is REQUIRED:
        return _option(name, Annotated[kind | None, typer.Argument(help=text)])
    flag = "-n" if name == "n" else flags.flag_name(parameter.singular)
    # --type says what a file with no types holds.
    flag += "s" * (name == "types")
    if default is True:
        flag += f"/--no-{flag[2:]}"
    metavar = "ID" if about.ids else "NAME" if kind == list[str] else None
    metavar = "NAME=VALUE" if is_dict else metavar
    option = typer.Option(flag, metavar=metavar, help=text)
    return _option(name, Annotated[kind | None, option], default)


def _check(question: Question, used: list[Parameter], everyone: bool) -> None:
    """A list is about a user or some items, and `--all` stands in their place."""
    subjects = [each for each in question.parameters if each.about.ids in ("item", "user")]
    required = [each for each in subjects if each.default is REQUIRED]
    named = [each for each in required or subjects if each in used]
    named = named or [each for each in used if each.about.describes_asker and not required]
    is_complete = len(named) >= max(len(required), bool(subjects) and question.needs_subject)
    for each in question.parameters:
        if each.default is REQUIRED and each not in (*subjects, *used):
            raise InputError(f"Give the {each.singular} after SOURCE.")
    if (everyone and named) or not (everyone or is_complete):
        arguments = " and ".join("an item" if e.about.ids == "item" else "a user" for e in required)
        wanted = arguments or ", ".join(f"--{each.singular} ID" for each in subjects)
        bulk = f" or --all{', not both' if named else ''}" if question.in_bulk else ""
        raise InputError(f"Give {wanted}{bulk}.")
    for each in used if everyone else ():
        if each.name in question.singly:
            flag = flags.flag_name(each.singular)
            raise InputError(f"{flag} is for one list at a time. Leave out --all or {flag}.")


def _resolved(recommender: Any, question: Question, parameter: Parameter, value: Any) -> Any:
    """Titles become ids. In an option, what fits nothing is passed on to be reported."""
    ids, parts = parameter.about.ids, list(flags.parts_of(parameter.about.json))
    if any(get_origin(part) is dict for part in parts):
        return named_values(value)
    if ids is None and int in parts and isinstance(value, str) and value.isdecimal():
        return int(value)
    if ids == "user" and not _is_known(recommender, value):
        notice(f'Nothing is known of the user "{value}".')
    if (question.lists if ids == "listed" else ids) != "item":
        return value

    def item(text: str) -> Any:
        try:
            return recommender.find_item(
                text, partly=ids == "item" and not parameter.about.keeps_unknown
            )
        except UnknownIdError:
            if parameter.default is REQUIRED and not parameter.about.keeps_unknown:
                raise
            return text

    return item(value) if isinstance(value, str) else list(map(item, value))


def _is_known(recommender: Any, user: str) -> bool:
    # A model from Spark refuses to give a history.
    with suppress(InputError):
        if recommender.history(user):
            return True
    return bool(recommender.snapshot().profiles.of(user))


def show(
    answer: list[Result] | Mapping[str, list[Result]],
    kind: str,
    output: Path | str | None,
    format: str | None,
) -> None:
    """One list, or several shelves by name."""
    for page in answer.values() if isinstance(answer, Mapping) else [answer]:
        if isinstance(page, Page) and page.variant:
            notice(f'"{page.name}" is in an experiment. This is its variant "{page.variant}".')
    format, rows = choose_format(output, format), list[dict[str, Any]]()
    columns = [kind, "score", "source"] if kind == "item" else [kind, "score"]
    if isinstance(answer, Mapping):
        columns.insert(0, "shelf")
        rows += [{"shelf": name, **row} for name in answer for row in as_rows(answer[name], kind)]
    else:
        rows += as_rows(answer, kind)
    if format not in ("json", "jsonl"):
        own = {*columns, *(name for row in rows for name in row)}
        for row in rows:
            row |= {column_for(name, own): v for name, v in row.pop("fields", {}).items()}
            if "because" in row:
                because = row.pop("because")
                row["because"] = _in_brief(because) if format == "table" else because
    names = dict.fromkeys([*columns, *(name for row in rows for name in row)])
    write_rows(rows, list(names), output, format)


def _in_brief(reasons: list[dict[str, Any]]) -> str:
    if len(reasons) == 1 and "popular" in reasons[0]:
        return f"liked by {reasons[0]['score']:,.0f}"
    least = LEAST_SHARE * max((abs(reason["score"]) for reason in reasons), default=0)
    rules = [reason for reason in reasons if reason.keys() & {"boost", "pin"}]
    matter = [reason for reason in reasons if abs(reason["score"]) >= least and reason not in rules]
    shown = matter[:REASONS_IN_A_TABLE] + rules
    more = len(reasons) - len(shown)
    return readable(shown) + (f" and {more:,} more" if more else "")
