"""Columns from a text file. DuckDB turns the cells into numbers.

DuckDB sees only a scratch copy of the data rows under a name of ours, so it never takes a user's path for a
pattern or an address, and each row keeps its line number for messages.
"""

from __future__ import annotations

import array
import csv
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from hebbflow.dynamics.tables.cells import is_missing, is_quantity, number, quoted
from hebbflow.dynamics.tables.dataset import Column, Sheet
from hebbflow.dynamics.tables.layout import SPACES, Layout, Line, find_layout, is_comment, split
from hebbflow.errors import HebbflowError, require_memory

HEAD_LINES = 300
HEAD_CHARACTERS = 100_000
LONGEST_LINE = 2**20
MOST_COLUMNS = 20_000

_SEPARATOR = "\x1f"


def text_sheet(
    path: Path,
    delimiter: str | None,
    decimal: str | None,
    header: bool | None,
    skip: int,
    encoding: str | None,
) -> Sheet:
    delimiter = {"tab": "\t", "\\t": "\t", "space": SPACES, None: None}.get(delimiter, delimiter)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n.' or delimiter.isalnum()):
        raise HebbflowError(f"--delimiter takes one punctuation mark, tab or space, not {quoted(delimiter)}")
    if decimal not in (None, ".", ","):
        raise HebbflowError(f"--decimal takes . or , and not {quoted(str(decimal))}")
    if skip < 0:
        raise HebbflowError(f"--skip counts lines, so it cannot be {skip}")
    try:
        with open(path, encoding=encoding or "utf-8-sig") as file, tempfile.TemporaryDirectory() as folder:
            lines = itertools.islice(_lines(file, path.name), skip, None)
            head = _head(lines)
            layout = find_layout(path.name, head, delimiter, decimal, header)
            if layout.width > MOST_COLUMNS:
                raise HebbflowError(f"{path} has over {MOST_COLUMNS:,} columns: give one sample a line")
            body = itertools.chain((line for line in head if line[0] >= layout.first_line), lines)
            copy = Path(folder) / "rows"
            with open(copy, "w", encoding="utf-8", newline="\n") as scratch:
                numbers, notes = _copy_rows(path.name, body, layout, scratch)
            columns = _convert(copy, layout, certain=decimal is not None)
    except UnicodeError:
        raise HebbflowError(
            f"{path} is not {encoding or 'UTF-8'} text: save it as CSV in UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise HebbflowError(f"there is no text encoding {quoted(str(encoding))}") from None
    except csv.Error:
        raise HebbflowError(f'{path} has a quotation mark (") that is never closed') from None
    return Sheet(
        path.name, columns, layout.notes + notes, lambda row: f"row {row + 1} (line {numbers[row]})", True
    )


def _lines(file: TextIO, source: str) -> Iterator[Line]:
    for line, text in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), start=1):
        if len(text) == LONGEST_LINE:
            raise HebbflowError(f"{source}, line {line} is over {LONGEST_LINE:,} characters long")
        if "\0" in text or _SEPARATOR in text:
            raise HebbflowError(
                f"{source}, line {line} is not text: save the file as CSV, or pass --encoding"
            )
        yield line, text.rstrip("\n")


def _head(lines: Iterator[Line]) -> list[Line]:
    """Enough lines to judge the layout by. Comments and empty lines do not count."""
    head: list[Line] = []
    count = size = 0
    for line, text in lines:
        head.append((line, text))
        if text.strip() and not is_comment(text):
            count, size = count + 1, size + len(text)
        if count >= HEAD_LINES or (size > HEAD_CHARACTERS and count >= 8):
            break
    return head


def _copy_rows(
    source: str, lines: Iterator[Line], layout: Layout, scratch: TextIO
) -> tuple[Sequence[int], list[str]]:
    """Write the data rows, unquoted and of one width. Returns their line numbers, and notes."""
    delimiter, width = layout.delimiter, layout.width
    numbers = array.array("q")
    footer: list[Line] = []
    for line, text in lines:
        plain = delimiter != SPACES and '"' not in text and text.count(delimiter) == width - 1
        if plain and text[:1] in "-0123456789" and text.strip(delimiter) and text[-1].isdigit():
            row = text.replace(delimiter, _SEPARATOR)
        elif is_comment(text):
            continue
        else:
            cells = split(text, delimiter, lines)
            if not any(map(str.strip, cells)) or _repeats_header(cells, layout):
                continue
            if width > 1 and _is_remark(cells, layout):
                footer.append((line, text))
                continue
            row = _SEPARATOR.join(cells[:width]) + _SEPARATOR * (width - len(cells))
            if any(map(str.strip, cells[width:])):
                raise HebbflowError(
                    f"{source}, line {line} has {len(cells)} cells where the others have {width}: "
                    f"{quoted(text)}. Mend it, or check --delimiter and --decimal"
                )
            if "\n" in row:
                if len(cells) < width or row.count(delimiter) >= max(1, width - 1) * row.count("\n"):
                    raise HebbflowError(f'{source}, line {line} has a quotation mark (") that is not closed')
                row = row.replace("\n", " ")
        if footer:
            raise HebbflowError(
                f"{source}, line {footer[0][0]}: {quoted(footer[0][1])} lies among the rows and holds no "
                "number. Remove it, or start below it with --skip"
            )
        numbers.append(line)
        scratch.write(f"{row}{_SEPARATOR}\n")  # the last separator keeps a lone empty cell a row
        if len(numbers) % 1024 == 0:
            require_memory(len(numbers) * width, source, "use fewer rows or columns")
    return numbers, [f"passed over line {line}: {quoted(text)}" for line, text in footer[:5]]


def _repeats_header(cells: list[str], layout: Layout) -> bool:
    names = layout.names
    return bool(names and cells[0].strip() == names[0] and cells == names and not is_quantity(names[-1]))


def _is_remark(cells: list[str], layout: Layout) -> bool:
    """Whether a line is prose, like the source that a table's foot gives, rather than a row."""
    if is_quantity(cells[0]) or is_missing(cells[0]):
        return False
    if layout.delimiter == SPACES:
        return len(cells) != layout.width and 2 * sum(map(is_quantity, cells)) < len(cells)
    return not any(map(str.strip, cells[1:])) and (len(cells) == 1 or " " in cells[0].strip())


def _convert(copy: Path, layout: Layout, certain: bool) -> list[Column]:
    import duckdb

    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": "",
    }
    keys = [f"c{i}" for i in range(layout.width)]
    types = ", ".join(f"{key}: 'VARCHAR'" for key in [*keys, "last"])
    rows = (
        f"read_csv($path, auto_detect = false, header = false, delim = '{_SEPARATOR}', quote = '', "
        f"escape = '', max_line_size = {8 * LONGEST_LINE}, columns = {{{types}}})"
    )
    # DuckDB would read the label 2024_01 as a number.
    cast = "if(contains({0}, '_'), NULL, TRY_CAST({0} AS DOUBLE))"
    if layout.decimal == ",":
        cast = (
            "if(contains({0}, '_') OR contains({0}, '.'), NULL, TRY_CAST(replace({0}, ',', '.') AS DOUBLE))"
        )

    with duckdb.connect(config=settings) as connection:
        connection.execute("SET allowed_paths = [$path]", {"path": str(copy)})
        connection.execute("SET enable_external_access = false; SET enable_progress_bar = false")

        def select(expression: str, keys: Sequence[str]) -> dict[str, Any]:
            fields = ", ".join(f"{expression.format(key)} AS {key}" for key in keys)
            return connection.execute(f"SELECT {fields} FROM {rows}", {"path": str(copy)}).fetchnumpy()

        values = select(f"coalesce({cast}, 'NaN'::DOUBLE)", keys)
        doubtful = [key for key in keys if not np.isfinite(values[key]).all()]
        text = select("coalesce({0}, '')", doubtful) if doubtful else {}

    for key, cells in text.items():  # rarer spellings: grouped digits, a typeset minus, Fortran's exponent
        unread = np.flatnonzero(np.isnan(values[key]))
        values[key] = np.array(values[key])
        values[key][unread] = [number(cell, layout.decimal, certain=certain) for cell in cells[unread]]
    names: Sequence[str | None] = layout.names or [None] * layout.width
    return [Column(name, values[key], text.get(key)) for name, key in zip(names, keys, strict=True)]
