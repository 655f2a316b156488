"""The list of commands. Each lives in a module that imports nothing heavy until it runs."""

import importlib
import re
from collections.abc import Iterable
from itertools import islice, takewhile
from os.path import isfile
from pathlib import Path
from typing import Annotated, Any

import typer

import alsoliked
from alsoliked.ranking.questions import QUESTIONS

COMMANDS = {
    **{question.command: "lists" for question in QUESTIONS.values()},
    **dict.fromkeys(("shelf", "shelves", "shelf-settings", "set-shelf", "delete-shelf"), "shelves"),
    **dict.fromkeys(("report", "experiment", "stop-experiment", "configure-reports"), "outcomes"),
    "predict": "predict",
    "inspect": "inspect",
    "evaluate": "evaluate",
    "tune": "evaluate",
    "fit": "fit",
    "import": "store",
    "refresh": "store",
    "export": "store",
    "copy": "store",
    "forget": "store",
    "publish": "publish",
    "serve": "serve",
    "demo": "demo",
}
_STYLE: dict[str, Any] = {"pretty_exceptions_enable": False, "rich_markup_mode": None}
_NEGATIVE = re.compile(r"-\d")
_HELP = {"help_option_names": ["-h", "--help"]}


def run(arguments: list[str]) -> None:
    """Build only what these arguments need, since building every flag would slow each start."""
    if arguments and arguments[0] in COMMANDS:
        app = typer.Typer(add_completion=False, **_STYLE)
        command, rest = _command(arguments[0]), arguments[1:]
        app.command(context_settings=_HELP)(command)
        if "source" in command.__annotations__:
            rest = _with_files_joined(rest)
        if any(map(_NEGATIVE.match, rest)):
            rest = _with_ids_last(rest, app)
        app(rest, prog_name=f"alsoliked {arguments[0]}")
    else:
        only_listed = arguments in (["--help"], ["-h"], ["--version"])
        application(with_flags=not only_listed)(arguments, prog_name="alsoliked")


def application(names: Iterable[str] = COMMANDS, with_flags: bool = True) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, **_STYLE)
    app.callback(context_settings=_HELP)(_root)
    for name in names:
        command = _command(name)
        app.command(name, help=command.__doc__)(command if with_flags else lambda: None)
    return app


def _with_files_joined(arguments: list[str]) -> list[str]:
    """Leading files of one type become one SOURCE, since ids may follow it."""
    from alsoliked.cli.flags import BETWEEN_FILES

    def is_alike(argument: str) -> bool:
        return Path(argument).suffix == Path(arguments[0]).suffix != "" and isfile(argument)  # noqa: PTH113

    files = list(takewhile(is_alike, arguments))
    return [BETWEEN_FILES.join(files), *arguments[len(files) :]] if files else arguments


def _with_ids_last(arguments: list[str], app: typer.Typer) -> list[str]:
    """The options, then `--` and the rest, so that an id such as -501 is taken for no option."""
    parameters = typer.main.get_command(app).params
    valued = {
        name for each in parameters if not getattr(each, "is_flag", True) for name in each.opts
    }
    options: list[str] = []
    ids: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            ids += rest
        elif argument.startswith("-") and argument != "-" and not _NEGATIVE.match(argument):
            options += [argument, *islice(rest, int(argument in valued))]
        else:
            ids.append(argument)
    return [*options, "--", *ids]


def _command(name: str) -> Any:
    module = importlib.import_module(f"alsoliked.cli.{COMMANDS[name]}")
    if (question := QUESTIONS.get(function := name.replace("-", "_"))) is not None:
        return module.command_for(question)
    return getattr(module, f"{function}_command")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"alsoliked {alsoliked.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Also liked, for you and people to follow, with reasons. Start with: alsoliked demo"""
