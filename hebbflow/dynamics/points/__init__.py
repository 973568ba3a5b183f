"""Fixed points: finding them, judging them, and the ones that a rule is meant to learn."""

from hebbflow.dynamics.points.learned import Solutions, learned_solutions
from hebbflow.dynamics.points.listing import FixedPoints
from hebbflow.dynamics.points.point import FixedPoint
from hebbflow.dynamics.points.search import fixed_points
from hebbflow.dynamics.points.verdict import Stability

__all__ = [
    "FixedPoint",
    "FixedPoints",
    "Solutions",
    "Stability",
    "fixed_points",
    "learned_solutions",
]
