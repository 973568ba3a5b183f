"""The phase portrait on the sphere. What lies on the far side is drawn faintly."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba

from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.portraits import Portrait
from hebbflow.figures import marks
from hebbflow.figures.canvas import BLUE, GREY

ELEVATION, AZIMUTH = 26.0, 38.0
_HEAD = 0.045  # an arrow head's length, on the unit sphere


def draw_sphere(result: Portrait, ax: Any, streams: bool) -> None:
    up, round_ = np.radians([ELEVATION, AZIMUTH])
    eye = np.array([np.cos(up) * np.cos(round_), np.cos(up) * np.sin(round_), np.sin(up)])
    near, far = (functools.partial(_facing, side) for side in (eye, -eye))
    ax.view_init(ELEVATION, AZIMUTH)
    ax.set_proj_type("ortho")
    ax.computed_zorder = False

    angle = np.linspace(0, 2 * np.pi, 120)
    rim = np.column_stack([np.cos(angle), np.sin(angle)]) @ np.linalg.svd(eye[None])[2][1:]
    ax.plot(*rim.T, color=GREY, linewidth=1)
    for axis, label in zip(np.eye(3), result.labels, strict=True):
        reach = 1.08 / np.sqrt(1 - (axis @ eye) ** 2)  # to just outside the rim
        ax.plot(*np.outer([1, reach], axis).T, color="black", linewidth=0.8, zorder=2)
        ax.text(*1.1 * reach * axis, marks.axis_label(label), ha="center", va="center")
    if streams and result.streams:
        lines = [part for line in result.streams for part in (line, _head(line))]
        joined = near(np.vstack([np.vstack([line, np.full(3, np.nan)]) for line in lines]))
        ax.plot(*joined.T, color=to_rgba(GREY, 0.8), linewidth=0.6, zorder=1)
    for path in result.paths:
        dots: dict[str, Any] = {"marker": ".", "markersize": 4, "linewidth": 0.6} if result.discrete else {}
        for side, alpha, labels in (far, 0.22, ("", "")), (near, 1.0, ("path", "start")):
            look = {"color": BLUE, "alpha": alpha, "zorder": 3}
            ax.plot(*side(path).T, label=labels[0], **{"linewidth": 1.5, **dots}, **look)
            ax.plot(*side(path[:1]).T, "s", markersize=4, label=labels[1], **look)
    marks.draw_marks(ax, result.marks, far, alpha=0.3, label="", zorder=0.5)
    marks.draw_marks(ax, result.marks, near)
    ax.set(xlim=(-1, 1), ylim=(-1, 1), zlim=(-1, 1))
    ax.set_box_aspect((1, 1, 1), zoom=1.45)
    ax.set_axis_off()


def _facing(eye: Array, points: Array) -> Array:
    return np.where((points @ eye >= -1e-9)[:, None], points, np.nan)


def _head(line: Array) -> Array:
    tip, before = line[len(line) // 2], line[len(line) // 2 - 1]
    back = _HEAD * (before - tip) / np.linalg.norm(before - tip)
    wing = 0.45 * np.cross(tip, back)
    return np.array([tip + back + wing, tip, tip + back - wing])
