"""The one way in for data, whatever holds them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from hebbflow.dynamics.tables.arrays import array_sheet, binary_sheet, frame_sheet
from hebbflow.dynamics.tables.dataset import Column, Dataset, Selection, Sheet, dataset
from hebbflow.dynamics.tables.delimited import text_sheet
from hebbflow.dynamics.tables.embedded import EMBEDDED, embedded_sheet
from hebbflow.errors import HebbflowError, nearest

Source: TypeAlias = str | os.PathLike[str] | ArrayLike | Dataset

_TEXT_OPTIONS = ("delimiter", "decimal", "header", "skip", "encoding")
_BINARY = (".npy", ".npz", ".mat")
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
    text: dict[str, Any] = dict(zip(_TEXT_OPTIONS, (delimiter, decimal, header, skip, encoding), strict=True))
    given = {**text, "skip": skip or None, "variable": variable}
    for name in sorted(given.keys() - applicable(source, given).keys()):
        if given[name] is not None:
            raise HebbflowError(
                f"--{name} applies only to a {'text' if name in text else '.npz or .mat'} file"
            )
    path = _path(source)
    suffix = path and path.suffix.lower()
    if suffix in _UNREAD:
        raise HebbflowError(f"cannot read {path}: save it as CSV, .npy, .npz or .mat")

    if path:
        try:
            sheet = binary_sheet(path, variable) if suffix in _BINARY else text_sheet(path, **text)
        except OSError as error:
            meant = nearest(str(path), EMBEDDED)
            hint = f". For the embedded data, write {meant}" if meant else ""
            raise HebbflowError(f"cannot read {source!s}: {error.strerror}{hint}") from None
    elif isinstance(source, str):
        sheet = embedded_sheet(source)
    elif isinstance(source, Dataset):
        if columns is None:
            return source
        sheet = Sheet(source.source, [Column(*pair) for pair in source.columns().items()], source.notes[1:])
    elif hasattr(source, "columns") and hasattr(source, "items"):
        sheet = frame_sheet(source)
    else:
        sheet = array_sheet(source)
    return dataset(sheet, columns, drop_missing)


def applicable(source: Source, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those options of `read_table` that a source of this kind takes."""
    path = _path(source)
    suffix = path.suffix.lower() if path else ".npy"
    takes = dict.fromkeys(_TEXT_OPTIONS, suffix not in _BINARY) | {"variable": suffix in (".npz", ".mat")}
    return {name: value for name, value in options.items() if takes.get(name, True)}


def _path(source: Source) -> Path | None:
    if isinstance(source, os.PathLike) or (isinstance(source, str) and source not in EMBEDDED):
        return Path(source)
    return None
