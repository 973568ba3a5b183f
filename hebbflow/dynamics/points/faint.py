"""Terms of a rule that are so small beside the others that rounding hides what they do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.points.scales import PROBE, generic
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.tree import Expr, walk

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

FAINT = 1e-9
"""A term this small beside the others may break a set into points, and move the field by only rounding."""


def has_faint_term(model: Model, z: Array, scale: Array) -> bool:
    """Whether a term that is not 0 at z is faint beside the largest in its sum, or a function's bend is.

    The sizes are taken a little way off, where none is small by chance. A constant in an inner sum does not
    count, as it is there to guard a division or a root.
    """
    states = np.vstack([z, z + PROBE * scale * generic(2, len(z))])
    updates = list(model.averaged.values())
    shares: list[Array | float] = []

    def sizes(terms: Sequence[Expr]) -> Array:
        squares = (model.evaluate(op.mean(op.mul(term, term)), states) for term in terms)
        return np.asarray(np.sqrt([length(length(square)) for square in squares]))

    def varies(term: Expr) -> bool:
        return not term.symbols.isdisjoint(model.averaged)

    for node in {node for update in updates for node in walk(update) if varies(node)}:
        match node.op:
            case op.Add():
                size, counts = sizes(node.args), [node in updates or varies(term) for term in node.args]
                shares.extend((size / size.max(0))[(size[:, 0] > 0) & counts, 1:].max(-1))
            case op.Tanh():
                shares.append(sizes(node.args)[:, 1:].max() ** 2)
            case op.Quadrature(variables=count):  # its first arguments are variances
                shares.append(sizes(node.args[:count])[:, 1:].max())
    return any(share < FAINT for share in shares)
