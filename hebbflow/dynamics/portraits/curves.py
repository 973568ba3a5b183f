"""Stream lines and nullclines."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from hebbflow.dynamics.points.flow import Array, length

SPACING = 0.085
"""The distance that stream lines keep from one another, in a window from -1 to 1."""

_STEP, _STEPS = 0.025, 56


def stream_lines(
    field: Callable[[Array], Array], seeds: Array, spacing: float = SPACING
) -> tuple[Array, ...]:
    """Evenly spread curves along a field on [-1, 1]^k, each (points, k) in the direction of time."""

    def heading(at: Array) -> Array:
        velocity = field(at)
        return velocity / length(velocity)[..., None]

    step = np.array([-_STEP, _STEP])[:, None, None]
    trail = [np.stack([seeds, seeds])]
    for _ in range(_STEPS):
        first = heading(trail[-1])
        middle = heading(trail[-1] + step / 2 * first)
        ahead = trail[-1] + step * middle
        # A line ends at the window's edge, and where it turns sharply, as it does at a fixed point.
        going = ((first * middle).sum(-1) > 0.9) & (np.abs(ahead) <= 1 + 1e-3).all(-1)
        trail.append(np.where(going[..., None], ahead, np.nan))
    lines = np.concatenate([np.array(trail)[:0:-1, 0], np.array(trail)[:, 1]]).swapaxes(0, 1)
    return _thinned(lines, spacing)


def _thinned(lines: Array, spacing: float) -> tuple[Array, ...]:
    """Keep of each line, the longest first, the part about its seed that crosses no cell already taken."""
    side, present = int(2.1 / spacing) + 1, np.asarray(np.isfinite(lines).all(-1))
    cells = (np.nan_to_num(lines + 1.01) // spacing).astype(int) @ side ** np.arange(lines.shape[-1])
    taken, kept = np.zeros(side ** lines.shape[-1], dtype=bool), []
    for row in np.argsort(-present.sum(-1), kind="stable"):
        if taken[cells[row, _STEPS]]:
            continue
        free = np.r_[False, present[row] & ~taken[cells[row]], False]
        part = slice(
            _STEPS + 1 - int(free[_STEPS + 1 :: -1].argmin()), _STEPS + int(free[_STEPS + 1 :].argmin())
        )
        if (part.stop - part.start) * _STEP >= 2.5 * spacing:
            taken[cells[row, part]] = True
            kept.append(lines[row, part])
    return tuple(kept)


def nullclines(
    field: Callable[[Array], Array], x: Array, y: Array, values: Array, entry: int
) -> tuple[Array, ...]:
    """The curves on which one entry of the field vanishes, given its values (y, x, 2) on a grid."""
    import contourpy

    heights = np.ma.masked_invalid(values[..., entry])
    typical = float(np.median(np.abs(heights.compressed()))) if heights.count() else 0.0
    curves: list[Array] = []
    for line in contourpy.contour_generator(x, y, heights, line_type="Separate").lines(0.0):
        # The sign also changes across a pole, where the field is no smaller than at the nearest nodes.
        curve = np.array(line, dtype=float)
        column, row = (np.searchsorted(a[1:-1], c) for a, c in zip((x, y), curve.T, strict=True))
        around = np.abs(values[[row, row, row + 1, row + 1], [column, column + 1, column, column + 1], entry])
        curve[~(np.abs(field(curve)[:, entry]) <= np.maximum(0.9 * around.min(0), typical / 20))] = np.nan
        if np.isfinite(curve).any():
            curves.append(curve)
    # On an axis the entry often vanishes without changing sign, which no contour shows.
    for axis, across in (np.column_stack([x, 0 * x]), y), (np.column_stack([0 * y, y]), x):
        if across[0] <= 0 <= across[-1] and (np.abs(field(axis)[:, entry]) <= 1e-12 * typical).all():
            curves.append(axis[[0, -1]])
    return tuple(curves)
