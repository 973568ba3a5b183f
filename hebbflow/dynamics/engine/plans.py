"""What tells one kernel from another."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from hebbflow.dynamics.engine.equations import Equations


class Form(enum.Enum):
    FLOW = enum.auto()
    """The expressions are the states' rates of change."""
    MAP = enum.auto()
    """They are the next states, and then the rate."""
    MAP_OF_NOISE = enum.auto()
    """A map whose x is white noise."""
    MAP_OF_ROWS = enum.auto()
    """A map whose x is a row of a table."""
    TRANSFORM = enum.auto()
    """They are the states in another basis."""

    @property
    def is_sampled(self) -> bool:
        return self in (Form.MAP_OF_NOISE, Form.MAP_OF_ROWS)


@dataclass(frozen=True)
class Plan:
    form: Form
    equations: Equations
    watched: int
    """The coordinates that are the rule's own. Any after them carry a Lyapunov exponent."""
    is_single: bool
    """Whether the whole job has one lane."""
