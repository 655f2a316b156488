"""The list of commands. Each lives in a module that imports nothing heavy until it runs."""

import importlib
from collections.abc import Iterable
from typing import Annotated, Any

import typer

import alsoliked

COMMANDS = {
    "recommend": "lists",
    "similar-items": "lists",
    "similar-users": "lists",
    "popular": "lists",
    "predict": "predict",
    "inspect": "inspect",
    "evaluate": "evaluate",
    "tune": "evaluate",
    "fit": "fit",
    "import": "store",
    "refresh": "store",
    "export": "store",
    "forget": "store",
    "publish": "publish",
    "serve": "serve",
    "demo": "demo",
}
_STYLE: dict[str, Any] = {"pretty_exceptions_enable": False, "rich_markup_mode": None}
_HELP = {"help_option_names": ["-h", "--help"]}


def run(arguments: list[str]) -> None:
    """Build only what these arguments need, since building every flag would slow each start."""
    if arguments and arguments[0] in COMMANDS:
        app = typer.Typer(add_completion=False, **_STYLE)
        app.command(context_settings=_HELP)(_command(arguments[0]))
        app(arguments[1:], prog_name=f"alsoliked {arguments[0]}")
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


def _command(name: str) -> Any:
    module = importlib.import_module(f"alsoliked.cli.{COMMANDS[name]}")
    return getattr(module, f"{name.replace('-', '_')}_command")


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
