"""The `hebbflow` command. Each subcommand is a module here, thin over the public API."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from hebbflow.errors import HebbflowError

COMMANDS = (
    "reproduce", "rules", "show", "check", "compare", "run", "fixed-points", "portrait", "conditions",
    "branch", "rates", "sweep", "basins", "spread", "cobweb", "fit", "potential", "explore",
)  # fmt: skip

BAD_INPUT = 2


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hebbflow {version('hebbflow')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Average, check and explore Hebbian, PCA and MCA learning rules."""


def application(only: str | None = None) -> typer.Typer:
    """The commands, or just the one that is about to run."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_root)
    for name in [only] if only in COMMANDS else COMMANDS:
        command = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").command
        app.command(name, short_help=command.__doc__.splitlines()[0])(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 for an answer, 1 for a derivation that does not check, and 2 for bad input."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        application(arguments[0] if arguments else None)(arguments, prog_name="hebbflow")
    except (HebbflowError, MemoryError) as error:
        problem = (
            error if isinstance(error, HebbflowError) else "there is not enough memory: use smaller sizes"
        )
        print(f"Error: {problem}", file=sys.stderr)
        sys.exit(BAD_INPUT)
