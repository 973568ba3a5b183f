"""The options that commands share, and the system that they describe."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

from typer import Argument, BadParameter, Option

import hebbflow as hf
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from hebbflow.dynamics.inputs import Input
    from hebbflow.dynamics.system import System


def _writable(*suffixes: str) -> Callable[[Path | None], Path | None]:
    """Refuse a bad output path before the work, not after it."""

    def check(path: Path | None) -> Path | None:
        if path is None:
            return None
        if path.suffix.lower() not in suffixes:
            raise HebbflowError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")
        if not os.path.isdir(path.parent):
            raise HebbflowError(f"cannot write {path}: there is no folder {path.parent}")
        if os.path.isdir(path):
            raise HebbflowError(f"cannot write {path}: it is a folder")
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise HebbflowError(f"cannot write in the folder {path.parent}: {error.strerror}") from None
        return path

    return check


def _whole(text: str) -> int:
    """A count, which may be written as 1e6."""
    with contextlib.suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise BadParameter(f"{text!r:.80} is not a whole number")


RuleName = Annotated[str, Argument(metavar="RULE", help="A catalogue name, a file, or the rule's text.")]
Units = Annotated[int | None, Option("-m", help="The number of units. [default: min(2, n)]")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A parameter, a state's start, or an entry.")
]
Form = Annotated[
    str, Option(metavar="dct|ddt|sdt", help="The averaged flow, the averaged map, or per sample.")
]
Eta = Annotated[
    str | None, Option(metavar="RATE", help="A map's rate: a number, or an expression such as 1/k.")
]
Time = Annotated[float | None, Option(help="How long to run; for a map, the summed rate.")]
Steps = Annotated[int | None, Option(parser=_whole, metavar="N", help="A map's number of steps.")]
Runs = Annotated[
    int | None, Option(parser=_whole, metavar="N", help="The number of runs, each from its own start.")
]
Seed = Annotated[int, Option(min=0, help="The seed of random starts and samples.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to do the runs on.")]
Plot = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        callback=_writable(".png", ".pdf", ".svg"),
        help="Draw the result: .png, .pdf or .svg.",
    ),
]
Out = Annotated[
    Path | None,
    Option(metavar="FILE", callback=_writable(".csv", ".npz"), help="Save the result: .csv or .npz."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Latex = Annotated[bool, Option("--latex", help="Print LaTeX, to paste into a paper.")]


@dataclass(frozen=True)
class Reading:
    """How to read a file of data. `vars(reading)` are the options of `read_table`."""

    columns: Annotated[
        str | None, Option(help="Columns to use: names or positions from 0, such as x,y or 1-9.")
    ] = None
    drop_missing: Annotated[bool, Option("--drop-missing", help="Drop rows that have an empty cell.")] = False
    delimiter: Annotated[str | None, Option(help="What parts a file's cells: a character, tab or space.")] = (
        None
    )
    decimal: Annotated[str | None, Option(help="A file's decimal mark: . or ,")] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first line names the columns.")
    ] = None
    skip: Annotated[int, Option(min=0, help="Lines to pass over at the top of the file.")] = 0
    encoding: Annotated[str | None, Option(help="A text file's encoding, if it is not UTF-8.")] = None
    variable: Annotated[str | None, Option(help="The array to read from a .npz or .mat file.")] = None


@dataclass(frozen=True)
class Setup:
    """An input, the number of units and the parameters."""

    spectrum: Annotated[str | None, Option(metavar="3,2,1", help="Gaussian input with this diagonal Q.")] = (
        None
    )
    covariance: Annotated[str | None, Option(metavar="FILE", help="Gaussian input with this Q.")] = None
    data: Annotated[
        str | None, Option(metavar="FILE", help="Samples, as rows: a file, iris, wine or digits.")
    ] = None
    center: Annotated[
        bool | None,
        Option("--center/--no-center", help="Whether to centre the data. [default: as the rule says]"),
    ] = None
    m: Units = None
    set: Set = None
    reading: Reading = Reading()

    def source(self) -> Input | None:
        given = [name for name in ("spectrum", "covariance", "data") if getattr(self, name) is not None]
        if len(given) > 1:
            raise HebbflowError(f"give one input, not both --{given[0]} and --{given[1]}")
        if self.center is not None and self.data is None:
            raise HebbflowError("--center and --no-center apply to --data")
        if self.data is not None:
            return hf.Samples.read(self.data, center=self.center, **vars(self.reading))
        if self.covariance is not None:
            return hf.Gaussian.read(self.covariance, **vars(self.reading))
        for name, value in vars(self.reading).items():
            if value != getattr(Reading(), name):
                raise HebbflowError(
                    f"--{name.replace('_', '-')} applies to a file, given by --data or --covariance"
                )
        return None if self.spectrum is None else hf.Gaussian(numbers(self.spectrum, "--spectrum"))

    def system(self, rule: str) -> System:
        return hf.System(hf.rule(rule), self.source(), m=self.m, params=assignments(self.set))


def assignments(given: list[str] | None, option: str = "--set") -> dict[str, str]:
    """NAME=VALUE pairs, by name."""
    pairs: dict[str, str] = {}
    for item in given or ():
        name, _, value = map(str.strip, item.partition("="))
        if not (name and value):
            raise HebbflowError(f"{option} takes NAME=VALUE, and got {item!r:.80}")
        if name in pairs:
            raise HebbflowError(f"{option} gives {name} twice")
        pairs[name] = value
    return pairs


def numbers(text: str, option: str, between: str = ",") -> list[float]:
    """Numbers or fractions, such as 3,2,1/2."""
    values = []
    for item in text.strip().strip("[]()").split(between):
        above, slash, below = item.partition("/")
        try:
            values.append(float(above) / float(below) if slash else float(above))
        except (ValueError, ZeroDivisionError):
            raise HebbflowError(
                f"{option} takes numbers parted by '{between}', and {item!r:.80} is not one"
            ) from None
    return values


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a whole `Setup` or `Reading` as one parameter, which Typer sees as its options."""

    def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
        hints = get_type_hints(function, include_extras=True)
        return [
            inner
            for name, own in inspect.signature(function).parameters.items()
            for inner in (
                parameters(hints[name])
                if hints[name] in (Setup, Reading)
                else [own.replace(kind=own.KEYWORD_ONLY, annotation=hints[name])]
            )
        ]

    def call(function: Callable[..., Any], /, **given: Any) -> Any:
        hints = get_type_hints(function)
        names = inspect.signature(function).parameters
        return function(
            **{
                name: call(hints[name], **given) if hints[name] in (Setup, Reading) else given[name]
                for name in names
            }
        )

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def flat(**given: Any) -> None:
        call(command, **given)

    signature = inspect.Signature(parameters(command))
    flat.__annotations__ = {name: item.annotation for name, item in signature.parameters.items()}
    setattr(flat, "__signature__", signature)  # noqa: B010
    return flat
