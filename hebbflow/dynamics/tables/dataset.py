"""From the columns that a source holds to the matrix that is used, with an account of the difference."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.tables.cells import is_missing, is_quantity, marks, quoted
from hebbflow.errors import HebbflowError, require_memory, suggestion
from hebbflow.results import Result, Summary, show

LABEL_SHARE = 0.25
"""A column is a label if less than this share of its filled cells are meant as numbers."""

_ROW_NUMBER = re.compile(
    r"|unnamed: \d+|\.\.\.1|#|id|idx|index|row|row[ _.]?(id|names?|no|number)|n[or]\.?|obs"
)
_DATE_NAMES = ("date", "datetime", "timestamp")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)

Selection = str | int | Sequence[str | int]


class NoSuchColumn(HebbflowError):
    """A name or position that the table does not have."""


@dataclass(frozen=True, repr=False, eq=False)
class Dataset(Result):
    """Finite numbers, a sample a row. The notes say what was read and what was left out."""

    values: NDArray[np.float64]
    names: tuple[str, ...]
    source: str
    notes: tuple[str, ...]
    named: bool = False
    """Whether the names are the source's own."""

    def summary(self) -> Summary:
        return Summary(f"Data from {self.source}", notes=self.notes)

    def to_dict(self) -> dict[str, object]:
        return {"source": self.source, "rows": len(self.values), "columns": list(self.names)}

    def columns(self) -> dict[str, NDArray[np.float64]]:
        return dict(zip(self.names, self.values.T, strict=True))

    def beside(
        self, name: str, column: NDArray[np.float64], rows: NDArray[np.float64] | None = None
    ) -> dict[str, NDArray[np.float64]]:
        """These columns, or other rows of them, and one more whose name hides none."""
        while name in self.names:
            name += "_"
        return {**(self if rows is None else replace(self, values=rows)).columns(), name: column}


@dataclass(frozen=True)
class Column:
    """`values` is NaN where a cell is no number, and `text` then has the cells as they were written."""

    name: str | None
    values: NDArray[np.float64]
    text: Sequence[str] | None = None

    def cell(self, row: int) -> str:
        return str(self.values[row]) if self.text is None else self.text[row].strip()


@dataclass(frozen=True)
class Sheet:
    """All the columns of a source. `place` names a row as its owner would look for it."""

    source: str
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    place: Callable[[int], str] = "row {} (counting from 0)".format
    is_text: bool = False


def dataset(sheet: Sheet, columns: Selection | None, drop_missing: bool) -> Dataset:
    """The chosen columns, or else all that hold measurements, on the rows that are complete."""
    if not sheet.columns or not len(sheet.columns[0].values):
        raise HebbflowError(f"{sheet.source} holds no data")
    names = _names(sheet.columns)
    chosen = None if columns is None else positions(columns, list(names.values()))
    reasons = {
        i: _reason_to_leave_out(column, i) if chosen is None else None if i in chosen else "not chosen"
        for i, column in enumerate(sheet.columns)
    }
    used = chosen or [i for i, reason in reasons.items() if reason is None]
    named = any(column.name for column in sheet.columns)
    left_out = [
        f"{names[i] if sheet.columns[i].name else f'column {i}'} ({why})" for i, why in reasons.items() if why
    ]
    if not used:
        raise HebbflowError(f"{sheet.source} has no column of numbers: it has {_listed(left_out)}")
    if len(used) <= 3 and chosen is None and not named:
        names = dict(zip(used, "xyz", strict=False))  # a label beside the points must not rename them

    notes = [*sheet.notes, *([f"left out: {_listed(left_out)}"] if left_out else [])]
    keep = np.ones(len(sheet.columns[0].values), dtype=bool)
    if any(map(_is_total, sheet.columns)):
        keep[-1] = False
        notes.append(f"left out {sheet.place(len(keep) - 1)}, which sums up the others")
    incomplete = np.zeros_like(keep)
    for i in used:
        incomplete |= _missing(sheet, sheet.columns[i], names[i], keep, drop_missing)
    if incomplete.any():
        keep &= ~incomplete
        notes.append(f"dropped {_count(int(incomplete.sum()), 'row')} with a missing value")
    if not keep.any():
        raise HebbflowError(f"no row of {sheet.source} is complete: choose fewer columns with --columns")
    if chosen is None and sheet.is_text and len(used) > 1 and used[0] == 0 and _counts_rows(sheet.columns[0]):
        notes.append(f"{names[0]} counts the rows and is used as data: if it is not, choose with --columns")

    require_memory(len(keep) * len(used), sheet.source, "use fewer rows or columns")
    rows = slice(None) if keep.all() else keep
    values = np.stack([sheet.columns[i].values[rows] for i in used], axis=1)
    kept = tuple(names[i] for i in used)
    read = f"read {_count(len(values), 'row')} of {sheet.source}, in {_count(len(kept), 'column')}"
    return Dataset(values, kept, sheet.source, (f"{read}: {_listed(kept)}", *notes), named)


def _names(columns: Sequence[Column]) -> dict[int, str]:
    """Distinct, printable names by position. Unnamed columns are x, y, z, or if more, x0, x1 and so on."""
    plain = len(columns) <= 3 and columns[0].name is None
    names: dict[str, int] = {}
    for i, column in enumerate(columns):
        name = " ".join("".join(c if c.isprintable() else " " for c in column.name or "").split())
        name = name or ("xyz"[i] if plain else f"x{i}")
        while name in names:
            name = f"{name}_{i}"
        names[name] = i
    return {i: name for name, i in names.items()}


def positions(selection: Selection, names: Sequence[str]) -> list[int]:
    """Positions from names, positions, and ranges: 1-9 includes its end, and 1:10, as in Python, does not."""
    position = {name: i for i, name in enumerate(names)}
    folded = [name.casefold() for name in names]
    if isinstance(selection, str):
        selection = [selection] if selection in position else selection.split(",")
    chosen: list[int] = []
    for item in [selection] if isinstance(selection, int) else selection:
        text = str(item).strip()
        if isinstance(item, str) and text in position:
            chosen.append(position[text])
        elif isinstance(item, str) and folded.count(text.casefold()) == 1:
            chosen.append(folded.index(text.casefold()))
        elif match := re.fullmatch(r"([0-9]{1,9})(?:([-:])([0-9]{1,9}))?", text):
            first, last = int(match[1]), int(match[3] or match[1]) - (match[2] == ":")
            if not first <= last < len(names):
                raise NoSuchColumn(f"there is no column {text}: positions run from 0 to {len(names) - 1}")
            chosen.extend(range(first, last + 1))
        else:
            raise NoSuchColumn(f"there is no column {quoted(text)}. {suggestion(text, position)}")
    if not chosen or len(set(chosen)) < len(chosen):
        raise HebbflowError("--columns must name at least one column, and none twice")
    return chosen


def _reason_to_leave_out(column: Column, position: int) -> str | None:
    finite = np.isfinite(column.values)
    if column.text is not None:
        others = [
            cell for row in np.flatnonzero(~finite).tolist() if not is_missing(cell := column.cell(row))
        ]
        if not others and not finite.any():
            return "empty"
        meant = np.mean([is_quantity(cell) for cell in others[:1000]]) * len(others) if others else 0
        if finite.sum() + meant < LABEL_SHARE * (finite.sum() + len(others)):
            return "text"
    if (column.name or "").strip().lower() in _DATE_NAMES:
        return "dates"  # a spreadsheet may have saved them as counts of days
    name = column.name
    if name is not None and _ROW_NUMBER.fullmatch(name.strip().lower()) and (position == 0 or name.strip()):
        values = column.values[finite]
        if np.all(values == np.round(values)) and (position == 0 or _counts_rows(column)):
            return "row numbers"
    return None


def _counts_rows(column: Column) -> bool:
    values = column.values
    return (
        len(values) > 3 and values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values)))
    )


def _is_total(column: Column) -> bool:
    """Whether the last cell says Total or the like, and is not one of a class of that name."""
    if column.text is None or not _TOTAL.fullmatch(last := column.cell(-1)):
        return False
    return sum(cell.strip() == last for cell in column.text) == 1


def _missing(
    sheet: Sheet, column: Column, name: str, keep: NDArray[np.bool_], allowed: bool
) -> NDArray[np.bool_]:
    """Where the column has no value. Any other cell that is not a finite number is an error."""
    absent = keep & ~np.isfinite(column.values)
    for row in np.flatnonzero(absent).tolist():
        cell = column.cell(row)
        if allowed and is_missing(cell):
            continue
        if is_missing(cell):
            fault = f"the value is missing ({quoted(cell)}). Fill it in, or pass --drop-missing"
        elif sheet.is_text and marks(cell) and not np.isinf(column.values[row]):
            fault = (
                f"the decimal mark of {quoted(cell)} is in doubt. Say which with --decimal . or --decimal ,"
            )
        else:
            fault = f"{quoted(cell)} is not a finite number. Mend it, or choose other columns with --columns"
        if row == 0 and sheet.is_text and column.name is None:
            fault += "; if this line is a header or a title, say so with --header or --skip"
        raise HebbflowError(f"{sheet.source}, {sheet.place(row)}, column {name}: {fault}")
    return absent


def _listed(items: Sequence[str]) -> str:
    return show(list(items), most=16)[1:-1]


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
