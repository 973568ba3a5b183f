"""Reading a text, and writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import csv
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hebbflow.errors import HebbflowError

TEXT_LIMIT = 64 * 1024
"""Bytes in a rule, a derivation or any other text in the language."""


def read_text(path: str | os.PathLike[str]) -> str:
    """A rule or derivation file's text."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read(TEXT_LIMIT + 1)  # enough for the parser to refuse a longer one
    except UnicodeDecodeError:
        raise HebbflowError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise HebbflowError(f"cannot read {path}: {error.strerror}") from None


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once the block has written it."""
    target = Path(path).resolve()
    temporary = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise HebbflowError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_columns(path: str | os.PathLike[str], columns: Mapping[str, Any]) -> None:
    """Write columns of equal length as CSV."""
    import numpy as np

    with replacing(path) as temporary, open(temporary, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
        writer.writerows(map(_cell, row) for row in rows)


def write_arrays(path: str | os.PathLike[str], arrays: Mapping[str, Any]) -> None:
    """Write named arrays as .npz, with no pickle in it."""
    import zipfile

    import numpy as np

    # np.savez takes the names as keywords, so a state called `file` would clash with its own arguments.
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asarray(array), allow_pickle=False)


def _cell(value: object) -> object:
    """A spreadsheet runs a text that starts like a formula; a leading apostrophe keeps it text."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value
