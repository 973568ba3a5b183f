"""Where a state starts when neither the rule nor the user says."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hebbflow.dynamics.layout import Layout
from hebbflow.dynamics.values import as_generator
from hebbflow.symbolic.declarations import Declaration
from hebbflow.symbolic.tree import Array

START_NORM = 0.5
"""Of a random start's columns. The unit sphere is a separatrix of some rules."""


def default_starts(
    states: Sequence[Declaration], layout: Layout, rng: Any, shape: tuple[int, ...]
) -> dict[str, Array]:
    """Random columns for a vector or matrix. Other kinds start at the identity, or 0 without a diagonal."""
    starts = {
        state.name: (state.kind.name in ("scalar", "symmetric", "diagonal"))
        * np.eye(layout.shapes[state.name][0])
        for state in states
        if state.kind.name not in ("vector", "matrix")
    }
    if drawn := [state.name for state in states if state.name not in starts]:
        noise = layout.matrices(as_generator(rng).standard_normal((*shape, layout.size)))
        for name in drawn:
            starts[name] = noise[name] * (START_NORM / np.linalg.norm(noise[name], axis=-2, keepdims=True))
    return starts
