"""The list of commands. Each lives in a module that imports nothing heavy until it runs."""

import importlib
from collections.abc import Sequence
from typing import Annotated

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


def application(first_argument: Sequence[str] = ()) -> typer.Typer:
    """The program. Told its first argument, it builds only the command that names."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_root)
    for name in [name for name in first_argument if name in COMMANDS] or COMMANDS:
        module = importlib.import_module(f"alsoliked.cli.{COMMANDS[name]}")
        app.command(name)(getattr(module, f"{name.replace('-', '_')}_command"))
    return app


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
