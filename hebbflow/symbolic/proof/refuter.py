"""Trying an identity on exact instances: small ones first, so that a counterexample is readable."""

from __future__ import annotations

import random

import numpy as np

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.proof.drawing import Style
from hebbflow.symbolic.proof.instances import draw, size_grid
from hebbflow.symbolic.proof.statements import Identity
from hebbflow.symbolic.proof.values import NoValueError, UnsettledError, evaluate, is_nonzero
from hebbflow.symbolic.proof.verdicts import Counterexample
from hebbflow.symbolic.tree import Sizes

TRIES = 8
"""Draws for one instance that meets the assumptions and on which both sides are defined."""

GLANCED = 6
"""Sizes that are tried before the prover works hard."""

_READABLE = (Style.POSITIVE, Style.SMALL, Style.SMALL)
_GENERAL = (Style.WIDE, Style.WIDE_POSITIVE)


class Refuter:
    """Keeps what it has found, so that a search that is interrupted is not lost."""

    def __init__(self, identity: Identity, seed: int) -> None:
        self.identity, self._rng = identity, random.Random(seed)
        self.counterexample: Counterexample | None = None
        self.witnesses: list[Sizes] = []
        """The sizes of the instances that met the assumptions, with both sides defined."""
        self.agreed: list[Sizes] = []
        """The sizes at which the sides were exactly equal on every instance, general ones among them."""
        self.covered = False
        """Whether all the small sizes were tried in every style, with no integral left in doubt."""
        self._small, self._large = size_grid(identity, self._rng)
        self.has_sizes = bool(self._small or self._large)
        self._unsettled: list[Sizes] = []

    def witness(self) -> bool:
        """Look for one instance: the easiest if there are equations to meet, else one with no size of 1."""
        ordered = self._small
        if not self.identity.equations:
            ordered = sorted(ordered, key=lambda sizes: 1 in sizes.values())
        for style in (*_READABLE, Style.EDGE, *_GENERAL, Style.EDGE, Style.EDGE):
            for sizes in ordered + self._large:
                if not self.witnesses:
                    self._try(sizes, style)
        return bool(self.witnesses)

    def glance(self) -> None:
        """The smallest sizes, with small entries."""
        for sizes in self._small[:GLANCED]:
            for style in _READABLE:
                self._try(sizes, style)

    def search(self) -> None:
        """Every size, with general entries and with those at which a function turns."""
        identity = self.identity
        piecewise = any(
            isinstance(node.op, op.Abs | op.Sign | op.Maximum | op.Sqrt) for node in identity.nodes
        )
        # Assumptions may be met by several families of values, and a draw lies in one.
        families = bool(identity.assumptions)
        for grid in self._small, self._large:
            # The fewer the sizes, the more draws each can have.
            rounds = (
                max(1, (24 if piecewise or families else 6) // len(grid))
                if grid is self._small and grid
                else 1
            )
            for sizes in grid:
                styles = [Style.SMALL, Style.EDGE, *_GENERAL] * rounds if grid is self._small else _GENERAL
                shown = [self._try(sizes, style) and style in _GENERAL for style in styles]
                if any(shown) and sizes not in self._unsettled:
                    self.agreed.append(sizes)
            self.covered = not (self._unsettled and identity.has_integrals)

    def _try(self, sizes: Sizes, style: Style) -> bool:
        """Whether the sides agree on an instance that is not trivial."""
        identity = self.identity
        for _ in range(TRIES):
            if self.counterexample:
                break
            if (instance := draw(identity, sizes, style, self._rng)) is None:
                continue
            try:
                done = evaluate([identity.lhs, identity.rhs], sizes, instance.values)
                self.witnesses.append(sizes)
                if identity.lhs not in done or identity.rhs not in done:
                    break
                lhs, rhs = np.broadcast_arrays(done[identity.lhs], done[identity.rhs])
                if is_nonzero(lhs - rhs):
                    self.counterexample = Counterexample.of(sizes, instance.values, lhs, rhs)
                elif not instance.trivial:
                    return True
            except NoValueError:
                continue
            except UnsettledError:
                self._unsettled.append(sizes)
                break
        return False
