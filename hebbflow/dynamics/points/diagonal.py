"""The same system with Q diagonal, where its ties and zero eigenvalues are exact."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hebbflow.dynamics.inputs import Gaussian
from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.points.scales import EPS


@dataclass(frozen=True, eq=False)
class Diagonal:
    model: Model
    enter: Callable[[Array], Array] = np.asarray
    leave: Callable[[Array], Array] = np.asarray


def diagonal(model: Model) -> Diagonal:
    """The model in Q's eigenbasis, if that is the same flow, and else the model as it is.

    In another basis the rounding of Q bends a set of fixed points, or breaks it into points.
    """
    source = model.source
    if source is None or np.count_nonzero(source.eigenvectors) == model.n:
        return Diagonal(model)
    from hebbflow.dynamics.engine.eigenbasis import eigenbasis

    favours_directions = any("n" in entry.kind.shape for entry in model.rule.parameters) or any(
        "E(x)" in side.symbols for side in model.averaged.values()
    )
    if favours_directions or (basis := eigenbasis(model)) is None:
        return Diagonal(model)
    values = model.eigenvalues
    is_distinct = np.r_[True, -np.diff(values) > 8 * model.n * EPS * values[0]] | (values == 0)
    spectrum = values[is_distinct][is_distinct.cumsum() - 1]
    turned = Model(model.rule, Gaussian(spectrum), model.m, model.params)
    return Diagonal(turned, basis.enter, basis.leave)
