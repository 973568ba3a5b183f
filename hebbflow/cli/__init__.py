"""The `hebbflow` command. Each subcommand is a module here, thin over the public API."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer
import typer.core

from hebbflow.errors import HebbflowError

COMMANDS = (
    "reproduce", "rules", "show", "check", "compare", "run", "fixed-points", "portrait", "conditions",
    "branch", "rates", "sweep", "basins", "spread", "cobweb", "fit", "potential", "explore",
)  # fmt: skip

BAD_INPUT = 2
CLOSED_PIPE = 141
"""What a shell reports for any program whose reader has gone."""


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


class _Command(typer.core.TyperCommand):
    """Refuses an option that is given twice, where the parser would drop the first value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise HebbflowError(f"{option.opts[0]} is given more than once")
        return super().parse_args(ctx, args)


def application(only: str | None = None) -> typer.Typer:
    """The commands, or just the one that is about to run."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_root)
    for name in [only] if only in COMMANDS else COMMANDS:
        command = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").command
        app.command(name, cls=_Command, short_help=command.__doc__.splitlines()[0])(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 for an answer, 1 for a derivation that does not check, and 2 for bad input."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        try:
            application(arguments[0] if arguments else None)(arguments, prog_name="hebbflow")
        except SystemExit as stop:
            if isinstance(stop.__context__, BrokenPipeError):  # Typer gives it 1, which here means refuted
                raise stop.__context__ from None
            sys.stdout.flush()
            raise
    except OSError as error:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115 - or Python fails again, flushing it at exit
        if isinstance(error, BrokenPipeError):
            sys.exit(CLOSED_PIPE)
        _refuse(str(error))
    except MemoryError:
        _refuse("there is not enough memory: use smaller sizes")
    except HebbflowError as error:
        _refuse(str(error))


def _refuse(problem: str) -> NoReturn:
    print(f"Error: {problem}", file=sys.stderr)
    sys.exit(BAD_INPUT)
