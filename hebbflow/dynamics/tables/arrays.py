"""Columns from arrays and DataFrames, in memory or in .npy, .npz and .mat files. Nothing is unpickled."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np

from hebbflow.dynamics.tables.cells import number, quoted
from hebbflow.dynamics.tables.dataset import Column, Sheet
from hebbflow.errors import HebbflowError, require_memory, suggestion

_REAL = "biuf"


def array_sheet(data: Any, source: str = "the array") -> Sheet:
    if hasattr(data, "toarray"):
        require_memory(math.prod(data.shape), source, "use fewer rows or columns")
        data = data.toarray()
    if isinstance(data, np.ma.MaskedArray) and data.dtype.kind in _REAL:
        data = np.where(data.mask, np.nan, data.data)
    try:
        array = np.asarray(data)
    except ValueError:
        raise HebbflowError(f"the rows of {source} differ in length") from None
    if array.dtype.names:
        return Sheet(source, [_column(name, array[name], source) for name in array.dtype.names])
    if array.ndim not in (1, 2):
        raise HebbflowError(f"{source} has shape {array.shape}: give a matrix with one sample a row")
    require_memory(array.size, source, "use fewer rows or columns")
    return Sheet(source, [_column(None, cells, source) for cells in np.atleast_2d(array.T)])


def frame_sheet(frame: Any) -> Sheet:
    """A DataFrame's columns. Its index is not data, and neither are categories and dates."""
    source = "the DataFrame"
    columns = []
    for name, series in frame.items():
        if str(series.dtype) == "category":
            columns.append(Column(str(name), np.full(len(series), np.nan), ["a category"] * len(series)))
        else:
            columns.append(_column(str(name), np.asarray(series), source))
    return Sheet(source, columns)


def binary_sheet(path: Path, variable: str | None) -> Sheet:
    """The file's one matrix, the one named `variable`, or its vectors of equal length side by side."""
    try:
        arrays = _load(path)
    except (HebbflowError, OSError) as error:
        if isinstance(error, HebbflowError) or error.errno:
            raise
        raise HebbflowError(f"cannot read {path}: it is cut short or damaged") from None
    except NotImplementedError:
        raise HebbflowError(f"{path} is in MATLAB's HDF5 format: save it again with -v7") from None
    except Exception:  # The loaders raise a dozen kinds of error on a damaged file.
        raise HebbflowError(
            f"{path} is not a {path.suffix} file of plain arrays: it is damaged, or it holds pickled "
            "objects, which are never loaded. Save the numbers as an array of floats"
        ) from None
    if variable is not None:
        if variable not in arrays:
            raise HebbflowError(f"{path} has no array {quoted(variable)}. {suggestion(variable, arrays)}")
        return array_sheet(arrays[variable], f"{variable} in {path.name}")
    if len(arrays) > 1:
        arrays = {name: a for name, a in arrays.items() if a.dtype.kind in _REAL + "c" and a.ndim}
    if len(arrays) == 1:
        [(name, array)] = arrays.items()
        return array_sheet(array, f"{name} in {path.name}" if name else path.name)
    if not arrays:
        raise HebbflowError(f"{path} holds no array of numbers")
    shapes = {array.shape for array in arrays.values()}
    if len(shapes) == 1 and len(shapes.pop()) == 1:
        return Sheet(path.name, [_column(name, array, path.name) for name, array in arrays.items()])
    found = ", ".join(f"{quoted(name)} {array.shape}" for name, array in arrays.items())
    raise HebbflowError(f"{path} holds several arrays: {found}. Choose one with --variable")


def _load(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".mat":
        from scipy.io import loadmat, whosmat

        with open(path, "rb") as file:
            size = sum(math.prod(shape) for _, shape, _ in whosmat(file))
            require_memory(size, str(path), "save the data alone")
            contents = loadmat(file)
        # MATLAB has no vectors or scalars, only matrices with a side of 1.
        return {
            name: array.squeeze() if isinstance(array, np.ndarray) else array
            for name, array in contents.items()
            if not name.startswith("__")
        }
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"": loaded}
    with loaded:
        size = sum(member.file_size for member in loaded.zip.infolist())
        require_memory(size / 8, str(path), "save the data alone")
        return {name: np.asarray(array) for name, array in loaded.items()}


def _column(name: str | None, cells: Any, source: str) -> Column:
    if cells.ndim != 1:
        raise HebbflowError(f"column {name} of {source} holds arrays: give one number a cell")
    if cells.dtype.kind == "c":
        raise HebbflowError(f"{source} holds complex numbers: give the real and imaginary parts as columns")
    if cells.dtype.kind in _REAL:
        return Column(name, np.asarray(cells, dtype=np.float64))
    text = [str(cell) for cell in cells]
    return Column(name, np.array([number(cell, ".", certain=False) for cell in text]), text)
