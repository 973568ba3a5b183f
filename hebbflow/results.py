"""What every result shares: one summary that serves the terminal, a notebook and the report."""

from __future__ import annotations

import enum
import html
import math
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hebbflow.errors import HebbflowError
from hebbflow.files import write_arrays, write_columns

if TYPE_CHECKING:
    import pandas

JSON_FORMAT = 1


@dataclass(frozen=True)
class Table:
    """Rows of values under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""

    def cells(self) -> list[list[str]]:
        return [[show(value) for value in row] for row in self.rows]

    def text(self) -> str:
        lines = [list(self.header), *self.cells()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([self.caption, *body] if self.caption else body)

    def html(self) -> str:
        caption = f"<caption>{html.escape(self.caption)}</caption>" if self.caption else ""
        body = "".join(_html_row("td", row) for row in self.cells())
        return f"<table>{caption}<thead>{_html_row('th', self.header)}</thead><tbody>{body}</tbody></table>"


@dataclass(frozen=True)
class Summary:
    """A result in words: a title, named facts, tables, and notes that qualify the answer."""

    title: str
    facts: Mapping[str, object] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()

    def text(self) -> str:
        width = max(map(len, self.facts), default=0)
        facts = [f"  {name.ljust(width)}  {show(value)}" for name, value in self.facts.items()]
        tables = [f"\n{table.text()}" for table in self.tables]
        return "\n".join([self.title, *facts, *tables, *(f"Note: {note}" for note in self.notes)])

    def html(self) -> str:
        facts = "".join(
            f"<tr><th>{html.escape(name)}</th>"
            f'<td style="text-align: left">{html.escape(show(value))}</td></tr>'
            for name, value in self.facts.items()
        )
        parts = [
            f"<p><strong>{html.escape(self.title)}</strong></p>",
            f"<table>{facts}</table>" if facts else "",
            *(table.html() for table in self.tables),
            *(f"<p><em>{html.escape(note)}</em></p>" for note in self.notes),
        ]
        # These classes keep a notebook from typesetting a dollar sign in a user's text.
        return f'<div class="hebbflow tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Result:
    """The base of results. Declare one with `@dataclass(frozen=True, repr=False, eq=False)`."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The result in the types of JSON, as `--json` prints it."""
        raise NotImplementedError

    def columns(self) -> dict[str, Any]:
        """The result as columns of equal length, for CSV and pandas."""
        raise HebbflowError(f"a {type(self).__name__} is not a table: use to_dict() or --json")

    def arrays(self) -> dict[str, Any]:
        """The result as named arrays, for .npz."""
        return self.columns()

    def to_pandas(self) -> pandas.DataFrame:
        return optional("pandas", "export").DataFrame(self.columns())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result to a .csv or .npz file, whole or not at all."""
        match Path(path).suffix.lower():
            case ".csv":
                write_columns(path, self.columns())
            case ".npz":
                write_arrays(path, {**self.arrays(), "format.version": JSON_FORMAT})
            case _:
                raise HebbflowError(f"cannot write {path}: the name must end in .csv or .npz")

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()


def optional(module: str, extra: str) -> Any:
    """Import a module that comes with one of hebbflow's extras."""
    import importlib

    try:
        return importlib.import_module(module)
    except ImportError:
        raise HebbflowError(
            f'this needs {module}: in a checkout of hebbflow, run pip install ".[{extra}]"'
        ) from None


def jsonable(value: Any) -> Any:
    """The value in JSON's types: arrays as lists, a complex number as [re, im], NaN and inf as None."""
    if isinstance(value, enum.Enum):
        return value.value
    if hasattr(value, "tolist"):
        kind = value.dtype.kind
        if kind in "biuU" or (kind == "f" and (abs(value) < math.inf).all()):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(jsonable(key)): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, complex):
        return [jsonable(value.real), jsonable(value.imag)]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def show(value: Any, most: int = 12) -> str:
    """A value for a reader: six digits, and no more than `most` items of a list."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, numbers.Rational | str):
        return str(value)
    if isinstance(value, complex):
        return show(value.real) + (f"{value.imag:+.6g}i" if value.imag else "")
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{name} = {show(item, most)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        items = [show(item, most) for item in value[:most]]
        return f"[{', '.join(items + ['...'] * (len(value) > most))}]"
    return str(value)


def _html_row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"
