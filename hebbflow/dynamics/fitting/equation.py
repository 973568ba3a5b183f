"""A fit's equation, apart from how it is set."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

Summand = tuple[float, int | None]
"""A coefficient, and which term it multiplies. The constant has none."""


@dataclass(frozen=True)
class Equation:
    left: Sequence[Summand] | int
    """A sum, or the one term that the equation is solved for."""
    right: Sequence[Summand]

    def pieces(self, names: Sequence[str], number: Callable[[float], str], minus: str = "-") -> list[str]:
        """Each summand with the sign before it, so that a line may break between any two."""

        def side(summands: Sequence[Summand]) -> list[str]:
            pieces: list[str] = []
            for coefficient, term in [summand for summand in summands if summand[0]] or [(0.0, None)]:
                sign = minus if coefficient < 0 else "+" if pieces else ""
                name = "" if term is None else f" {names[term]}"
                pieces.append(f"{sign}{' ' * bool(pieces)}{number(abs(coefficient))}{name}")
            return pieces

        first, *rest = side(self.right)
        return [*([names[self.left]] if isinstance(self.left, int) else side(self.left)), f"= {first}", *rest]
