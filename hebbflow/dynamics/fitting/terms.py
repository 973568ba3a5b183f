"""The terms of a fit: expressions in the language, over the names of the data's columns."""

from __future__ import annotations

import ast
import keyword
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hebbflow.dynamics.fitting.scatter import Array
from hebbflow.dynamics.tables import Dataset
from hebbflow.errors import HebbflowError, require_memory, suggestion
from hebbflow.symbolic.evaluation import Program
from hebbflow.symbolic.language import Reader, Source
from hebbflow.symbolic.operations import symbol
from hebbflow.symbolic.tree import Expr


@dataclass(frozen=True)
class Terms:
    names: tuple[str, ...]
    exprs: tuple[Expr, ...]
    columns: tuple[Expr, ...]

    @classmethod
    def of(cls, terms: str | Sequence[str] | None, data: Dataset) -> Terms:
        """Terms between commas, or the columns themselves. In a term, a name's other signs become _."""
        columns = tuple(symbol(f"column{i}") for i in range(len(data.names)))
        if terms is None:
            return cls(data.names, columns, columns)
        known = dict(zip(_identifiers(data.names), columns, strict=True))
        source = Source(terms if isinstance(terms, str) else ", ".join(terms), "the list of terms")

        def unknown(node: ast.Name) -> Expr:
            raise source.error(node, f"there is no column {node.id}", suggestion(node.id, known))

        reader, whole = Reader(source, known, (), unknown), source.expression()
        found: dict[Expr, str] = {}
        for node in whole.elts if isinstance(whole, ast.Tuple | ast.List) else [whole]:
            if any(
                isinstance(part, ast.Call) and source.segment(part.func) == "E" for part in ast.walk(node)
            ):
                raise source.error(node, "a term is a function of one row, so it has no E(...)")
            expr = reader.expression(node)
            if not expr.is_scalar:
                raise source.error(node, "a term must be a scalar")
            if not expr.symbols:
                raise source.error(node, "this term is constant", "leave it out: the offset is the constant")
            if expr in found:
                raise source.error(node, f"this term repeats {found[expr]}")
            found[expr] = source.segment(node)
        return cls(tuple(found.values()), tuple(found), columns)

    @property
    def plain(self) -> list[int]:
        """The terms that are just a column."""
        return [i for i, expr in enumerate(self.exprs) if expr in self.columns]

    @property
    def used(self) -> list[int]:
        """The columns that the terms depend on."""
        return [
            i for i, column in enumerate(self.columns) if any(column.symbols <= e.symbols for e in self.exprs)
        ]

    @property
    def factors(self) -> list[str]:
        """The names, bracketed where they could not follow a coefficient."""
        return [
            f"({name})" if expr not in self.columns and re.search("[-+]|^[0-9.]", name) else name
            for name, expr in zip(self.names, self.exprs, strict=True)
        ]

    def __call__(self, points: Array) -> Array:
        """The terms at points (..., columns)."""
        if points.shape[-1:] != (len(self.columns),):
            raise HebbflowError(f"each point needs {len(self.columns)} coordinates, like the data")
        if self.exprs == self.columns:
            return points
        require_memory(points[..., 0].size * len(self.exprs), "the terms", "use fewer rows or terms")
        values = {f"column{i}": points[..., i, None, None] for i in range(len(self.columns))}
        return np.stack([term[..., 0, 0] for term in Program(self.exprs, {})(values)], axis=-1)

    def finite(self, rows: Array) -> Array:
        values = self(rows)
        if not np.isfinite(values).all():
            row, term = np.argwhere(~np.isfinite(values))[0]
            raise HebbflowError(
                f"the term {self.names[term]} is {values[row, term]} at row {row + 1} of the data"
            )
        return values


def _identifiers(names: Sequence[str]) -> list[str]:
    identifiers: list[str] = []
    for name in names:
        word = unicodedata.normalize("NFKC", name)  # as Python's parser does to a term
        if not word.isidentifier():
            word = re.sub(r"\W+", "_", word).strip("_")
            word = word if word.isidentifier() else f"x{word}"
        while keyword.iskeyword(word) or word in identifiers or (word != name and word in names):
            word += "_"
        identifiers.append(word)
    return identifiers
