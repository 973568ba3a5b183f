"""The one way in for data, whatever holds them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from hebbflow.dynamics.tables.arrays import array_sheet, binary_sheet, frame_sheet
from hebbflow.dynamics.tables.dataset import Column, Dataset, Selection, Sheet, dataset
from hebbflow.dynamics.tables.delimited import text_sheet
from hebbflow.dynamics.tables.embedded import EMBEDDED, embedded_sheet
from hebbflow.errors import HebbflowError, nearest

Source: TypeAlias = str | os.PathLike[str] | ArrayLike | Dataset

_UNREAD = (".xls", ".xlsx", ".ods", ".parquet", ".h5", ".json", ".pkl", ".pickle", ".gz", ".zip")


def read_table(
    source: Source,
    *,
    columns: Selection | None = None,
    drop_missing: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip: int = 0,
    encoding: str | None = None,
    variable: str | None = None,
) -> Dataset:
    """Read samples, one a row, from a file, an array, a DataFrame, or "iris", "wine" or "digits".

    `columns` takes names, positions from 0 and ranges ("1-9"); without it, labels and row numbers are left
    out. `drop_missing` drops incomplete rows. A text file's `delimiter`, `decimal` mark and `header` are
    worked out unless given, after `skip` lines. `variable` names the array in a .npz or .mat file.
    """
    text: dict[str, Any] = {
        "delimiter": delimiter,
        "decimal": decimal,
        "header": header,
        "encoding": encoding,
    }
    given = [name for name, value in {**text, "skip": skip or None}.items() if value is not None]
    is_embedded = isinstance(source, str) and source in EMBEDDED
    path = Path(source) if isinstance(source, str | os.PathLike) and not is_embedded else None
    suffix = path.suffix.lower() if path else None
    if given and suffix in (None, ".npy", ".npz", ".mat"):
        raise HebbflowError(f"--{given[0]} applies only to a text file")
    if variable is not None and suffix not in (".npz", ".mat"):
        raise HebbflowError("--variable applies only to a .npz or .mat file")
    if suffix in _UNREAD:
        raise HebbflowError(f"cannot read {path}: save it as CSV, .npy, .npz or .mat")

    if path:
        try:
            is_binary = suffix in (".npy", ".npz", ".mat")
            sheet = binary_sheet(path, variable) if is_binary else text_sheet(path, skip=skip, **text)
        except OSError as error:
            name = nearest(str(path), EMBEDDED)
            hint = f". For the embedded data, write {name}" if name else ""
            raise HebbflowError(f"cannot read {source!s}: {error.strerror}{hint}") from None
    elif is_embedded:
        sheet = embedded_sheet(str(source))
    elif isinstance(source, Dataset):
        if columns is None:
            return source
        sheet = Sheet(source.source, [Column(*pair) for pair in source.columns().items()], source.notes[1:])
    elif hasattr(source, "columns") and hasattr(source, "items"):
        sheet = frame_sheet(source)
    else:
        sheet = array_sheet(source)
    return dataset(sheet, columns, drop_missing)
