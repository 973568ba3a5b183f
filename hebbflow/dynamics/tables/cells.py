"""What one cell of a table holds: a number, a mark for a missing value, or text."""

from __future__ import annotations

import math
import re

MISSING = frozenset(["", "?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none"])

_SPELLINGS = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019Dd", "--   'ee")  # 1D3 is Fortran's 1e3
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([{other} '][0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"([eE][-+]?[0-9]+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_EITHER_MARK = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{1,4}\b.*|\d{1,2} [A-Za-z]{3,9}\.? \d{2,4}")
_QUANTITY = re.compile(
    r"[-+(<>~='\"$€£¥\s]*(inf(inity)?|[.,]?\d[\d.,' ]*(e[-+]?\d+)?(/\d+|[-+][\d.]+[ij])?"
    r"([-%$€£¥)*\"\s]*|( |(?<=[.,]\d)|(?<=[.,]\d\d))[a-zµ°/]{1,5}))",
    re.IGNORECASE,
)
_LONGEST_QUANTITY = 80


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def number(cell: str, decimal: str, *, certain: bool = True) -> float:
    """The cell's value, or NaN. The other mark in 1,234 groups digits only if `decimal` is `certain`."""
    text = cell.strip().translate(_SPELLINGS)
    if not _NUMBER[decimal].fullmatch(text):
        return math.nan
    if not certain and decimal not in text and _EITHER_MARK.fullmatch(text):
        return math.nan
    return float(re.sub(f"[{_OTHER_MARK[decimal]} ']", "", text).replace(",", "."))


def marks(cell: str) -> set[str]:
    """The decimal marks under which the cell is a number."""
    text = cell.strip().translate(_SPELLINGS)
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)}


def is_quantity(cell: str) -> bool:
    """Whether the cell is a number or meant as one, like 12%, $5 or 3.1 cm, rather than a label or a date."""
    text = cell.strip().translate(_SPELLINGS)
    return (
        len(text) <= _LONGEST_QUANTITY
        and bool(_QUANTITY.fullmatch(text))
        and not _DATE.fullmatch(cell.strip())
    )


def quoted(text: str, most: int = 40) -> str:
    """A user's text for a message: short, and with no control characters."""
    return repr(text if len(text) <= most else f"{text[:most]}...")
