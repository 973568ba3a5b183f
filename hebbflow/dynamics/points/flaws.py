"""What can make a small residual mean nothing: a pole, a kink, or one equation that drowns the others."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hebbflow.dynamics.points.flow import Array, Flags, Flow, chunks, length, times
from hebbflow.dynamics.points.scales import EPS, PROBE, STEEP, Local, field_noise, generic, linearise

BESIDE = 1e-10
"""The relative step to either side of a kink."""


class Flaws(NamedTuple):
    moving: Flags  # by the measure of one coordinate's own equation
    steep: Flags  # the Jacobian is far larger than a little way off
    kinked: Flags  # the Jacobian jumps
    loose: Flags  # fairly steep, which makes a residual look small, and yet this one is over rounding


def flaws(flow: Flow, z: Array) -> Flaws:
    """For each row of z."""
    found = np.ones((len(Flaws._fields), len(z)), dtype=bool)
    for rows, _ in chunks(flow, z, (len(z),)):
        found[:, rows] = _flaws(flow, linearise(flow, z[rows]))
    return Flaws(*found)


def _flaws(flow: Flow, local: Local) -> Flaws:
    rounding = 10 * field_noise(flow, local)
    resting = np.abs(local.field) <= np.fmax(times(np.abs(local.jacobian), local.scale) / 20, rounding)

    # No rounding blurs an exact 0, so a far shorter step tells a kink there from a narrow, smooth rise.
    wide, short = np.full_like(local.z, PROBE), np.where(local.z == 0, BESIDE**2, BESIDE)
    steps = np.array([wide, -wide, short, -short]) * generic(local.z.shape[-1])
    near = local.z + steps * local.scale
    away, *beside = flow.jacobian(near[[0, 2, 3]]) * (local.scale[:, None] / local.terms[..., None])
    steepness = np.abs(local.matrix).max((-2, -1)) / np.abs(away).max((-2, -1))
    loose = (steepness > STEEP / 30) & (length(local.residual) > 4 * EPS)
    kinked = ~(np.abs(beside - local.matrix).max((0, -2, -1)) < 1e-2)
    # A field that falls to an exact 0, as sqrt(u) does, has no pole however steep it is.
    speeds = length(flow.field(near))
    falls = ~local.field.any(-1) & (np.fmax(*speeds[2:]) < np.fmax(*speeds[:2]) / 100)
    return Flaws(
        np.asarray(~resting.all(-1) & local.field.any(-1)), (steepness > STEEP) & ~falls, kinked, loose
    )
