"""How a text file is laid out, judged from its first lines: separator, header, titles and decimal mark.

A general sniffer passes over rows that do not fit its guess. Here the numbers decide, and no line with
data in it is skipped.
"""

from __future__ import annotations

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hebbflow.dynamics.tables.cells import is_missing, is_quantity, marks, quoted
from hebbflow.errors import HebbflowError

SPACES = " "
DELIMITERS = ("\t", ";", "|", ",", SPACES)
"""In order of precedence: a comma or a space may also lie inside a number or a label."""

_WORD = re.compile(r'"([^"]*)"|(\S+)')
# Neither a spreadsheet's #N/A nor a label such as #ff0000 with numbers after it starts a comment.
_COMMENT = re.compile(r"\s*(#|%|//)(?!N/A|[A-Z/0]+[!?]|\d|\w.*[\s,;|][-+]?\.?\d)")
_PHRASE = re.compile(r"[^\W\d]\S* ")
_UNIT = re.compile(r"[(\[].*[)\]]|-?")
_NO_UNIT = ("", "-")

Line = tuple[int, str]
"""A line's number, from 1, and its text."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    text: str


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    width: int
    names: list[str] | None
    first_line: int
    notes: list[str]


def is_comment(text: str) -> bool:
    return bool(_COMMENT.match(text))


def split(text: str, delimiter: str, following: Iterator[Line]) -> list[str]:
    """A line's cells. A quoted cell that runs over its end takes lines from `following`."""
    if '"' not in text:
        return text.split(None if delimiter == SPACES else delimiter)
    if delimiter == SPACES:
        return [inside or bare for inside, bare in _WORD.findall(text)]
    lines = itertools.chain([text], (f"\n{more}" for _, more in following))
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def find_layout(
    source: str, head: Sequence[Line], delimiter: str | None, decimal: str | None, header: bool | None
) -> Layout:
    """The layout that the first lines show, where the user has not stated it."""
    delimiter = delimiter or _delimiter(head, decimal)
    rows = _rows(head, delimiter)
    body = [row for row in rows if not is_comment(row.text) and any(map(is_quantity, row.cells))]
    if not body:
        raise HebbflowError(f"{source} holds no rows of numbers: if it should, check --delimiter and --skip")
    filled = max(i + 1 for row in body for i, cell in enumerate(row.cells) if cell)
    width = min(_usual_width(body), filled)  # a separator at the end of each line adds no column
    numeric = [i for i in range(width) if _is_numeric([row.cells[i] for row in body if i < len(row.cells)])]

    if header is None:
        start = _first_data_row(source, rows, numeric, width)
        heading = _heading(rows[:start], delimiter, numeric, width)
    else:
        first = next(i for i, row in enumerate(rows) if not is_comment(row.text))
        start, heading = first + header, rows[first] if header else None
    data = [row for row in rows[start:] if not is_comment(row.text)]
    if not data:
        raise HebbflowError(f"{source} has a header and no data")
    titles = [row for row in rows[:start] if heading is None or row.line != heading.line]
    under_one_name = header is not False and start > 0 and len(rows[start - 1].cells) == 1
    if under_one_name and width == 2 and all(re.fullmatch(r"-?\d+(,\d+)?", row.text) for row in data):
        raise HebbflowError(
            f"{source}, line {data[0].line}: {quoted(data[0].text)} may be one number or two. "
            f"Pass --decimal , for one, or --skip {data[0].line - 1} for two"
        )

    names = None
    if heading:
        names = _names(source, heading, data, width, delimiter)
        width = len(names)
    notes = [f"passed over line {row.line}: {quoted(row.text)}" for row in titles if not is_comment(row.text)]
    decimal = decimal or _decimal(source, data, numeric, delimiter)
    if decimal == ",":
        notes.append("read the commas as decimal marks")
    return Layout(delimiter, decimal, width, names, data[0].line, notes)


def _rows(head: Sequence[Line], delimiter: str) -> list[Row]:
    lines = iter(head)
    rows = (Row(line, [cell.strip() for cell in split(text, delimiter, lines)], text) for line, text in lines)
    return [row for row in rows if any(row.cells)]


def _usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _delimiter(head: Sequence[Line], decimal: str | None) -> str:
    """The separator that turns the largest share of the cells into numbers, in rows of one length."""
    lines = [line for line in head if not is_comment(line[1]) and re.search(r"\d", line[1])][-50:]

    def score(delimiter: str) -> float:
        rows = _rows(lines, delimiter)
        if not rows or (width := _usual_width(rows)) == 1:
            return 0
        if delimiter == decimal and not any('"' in row.text for row in rows):
            return 0
        cells = [cell for row in rows if len(row.cells) == width for cell in row.cells if cell]
        even = sum(len(row.cells) == width for row in rows) / len(rows)
        return even * sum(bool(marks(cell)) or is_quantity(cell) / 2 for cell in cells) / len(cells)

    scores = {delimiter: score(delimiter) for delimiter in DELIMITERS}
    for other in DELIMITERS[:-1]:
        if scores[other] and any(_PHRASE.match(cell) for row in _rows(lines, other) for cell in row.cells):
            scores[SPACES] = 0  # the spaces lie inside labels, as in "plot 7,1.5"
    best = max(scores, key=scores.__getitem__)
    # One column, unless its commas turn out to separate cells.
    return best if scores[best] else ";" if decimal == "," else ","


def _is_numeric(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_quantity, filled)) >= len(filled) > 0


def _at(row: Row, positions: Sequence[int]) -> list[str]:
    return [row.cells[i] for i in positions if i < len(row.cells)]


def _first_data_row(source: str, rows: Sequence[Row], numeric: Sequence[int], width: int) -> int:
    """The first row of numbers, or a faulty row just above it: that must be reported, not skipped."""

    def is_clean(row: Row) -> bool:
        cells = _at(row, numeric)
        filled = [cell for cell in cells if not is_missing(cell)]
        if is_comment(row.text) or not all(map(is_quantity, filled)):
            return False
        return 2 * len(filled) >= len(numeric) and len(row.cells) >= width

    def is_faulty(row: Row) -> bool:
        cells = _at(row, numeric)
        if is_comment(row.text) or not any(cells):
            return False
        if all(cell in _NO_UNIT for cell in row.cells):
            return False
        numbers = sum(bool(marks(cell)) for cell in cells)
        if all(marks(cell) or is_missing(cell) for cell in cells):
            return True
        return numbers > 0 and (len(row.cells) == width or 2 * numbers > len(row.cells))

    start = next((i for i, row in enumerate(rows) if is_clean(row)), len(rows))
    while start and is_faulty(rows[start - 1]):
        start -= 1
    if start + 1 >= len(rows) or (start and len(rows[start - 1].cells) == width):
        return start

    # pandas names columns 0, 1, 2, ... and a wide table names them by year.
    first, rest = rows[start], rows[start + 1 :]
    corner = not first.cells[0] and _names_rows([row.cells[0] for row in rest])
    cells = _at(first, [i for i in numeric if i >= corner])
    if not cells or not re.fullmatch(r"0|(19|20)\d\d", cells[0]):
        return start
    if cells == [str(int(cells[0]) + i) for i in range(len(cells))]:
        if corner:
            return start + 1
        whole = any(cell.isdigit() for row in rest for cell in _at(row, numeric))
        if len(cells) > 3 or (len(cells) > 1 and not whole):
            raise HebbflowError(
                f"{source}, line {first.line}: {quoted(first.text)} may name the columns or be data. "
                "Say which with --header or --no-header"
            )
    return start


def _names_rows(cells: Sequence[str]) -> bool:
    """Whether a first column could be the rows' names: distinct, and words or whole numbers."""
    return len(set(cells)) == len(cells) and (all(map(str.isdigit, cells)) or not _is_numeric(cells))


def _heading(above: Sequence[Row], delimiter: str, numeric: Sequence[int], width: int) -> Row | None:
    """The line above the data that names its columns, which numpy.savetxt writes as a comment."""
    fitting = []
    for row in above:
        cells = row.cells
        if is_comment(row.text) and (cells[0] != "#" or len(cells) > width):  # "#" alone names a column
            cells = split(row.text.lstrip("#%/ "), delimiter, iter(()))
        if delimiter == SPACES and len(cells) > width:  # names with spaces, set apart by wider gaps
            cells = re.split(r"\s{2,}|\t", row.text.strip())
        row = Row(row.line, [cell.strip() for cell in cells], row.text)
        filled = sum(map(bool, row.cells))
        if (
            filled >= min(2, width, len(numeric))
            and len(cells) >= width - 1
            and (width > 2 or len(cells) >= width)
        ):
            exact = delimiter == SPACES or is_comment(row.text)
            if not exact or len(cells) == width or (len(cells) == width - 1 and not is_comment(row.text)):
                fitting.append(row)
    fitting = [row for row in fitting if not is_comment(row.text)] or fitting
    if len(fitting) > 1:
        last = _at(fitting[-1], numeric)
        if len(set(last)) < len(last) or all(map(_UNIT.fullmatch, last)):
            return fitting[-2]  # the last gives the units
    return fitting[-1] if fitting else None


def _names(source: str, heading: Row, data: Sequence[Row], width: int, delimiter: str) -> list[str]:
    names = heading.cells
    if len(names) >= width:
        return names
    # R, and pandas when it aligns columns, write no name over the rows' names.
    if len(names) == width - 1 and _names_rows([row.cells[0] for row in data]):
        return ["", *names]
    if delimiter != SPACES and not any(cell for row in data for cell in row.cells[len(names) : width]):
        return names
    raise HebbflowError(
        f"{source}: line {heading.line} has {len(names)} names, and the rows below have {width} cells. "
        f"If it is a title, pass --skip {heading.line}; otherwise mend it, or check --delimiter and --decimal"
    )


def _decimal(source: str, data: Sequence[Row], numeric: Sequence[int], delimiter: str) -> str:
    """The mark that most cells need. 1,234 is a number under either, and between semicolons so is 1.234."""
    cells = [(row.line, cell, marks(cell)) for row in data for cell in _at(row, numeric)]
    votes = Counter(mark for _, _, fitting in cells if len(fitting) == 1 for mark in fitting)
    if votes:
        return votes.most_common(1)[0][0]
    for line, cell, fitting in cells:
        mark = "," if "," in cell else "." if "." in cell and delimiter == ";" else None
        if fitting and mark:
            raise HebbflowError(
                f"{source}, line {line}: the {mark!r} in {quoted(cell)} may be a decimal mark or group "
                "thousands. Say which mark is the decimal one, with --decimal . or --decimal ,"
            )
    return "."
