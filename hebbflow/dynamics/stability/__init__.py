"""For which parameters, or which rate, a rule learns: along a branch, over a grid, and against a claim."""

from hebbflow.dynamics.stability.bifurcations import Bifurcation, BifurcationKind
from hebbflow.dynamics.stability.branches import Branch
from hebbflow.dynamics.stability.claims import ClaimTest, Counterexample
from hebbflow.dynamics.stability.following import branch
from hebbflow.dynamics.stability.limits import RateLimits, rate_limits
from hebbflow.dynamics.stability.maps import StabilityMap, stability_map

__all__ = [
    "Bifurcation",
    "BifurcationKind",
    "Branch",
    "ClaimTest",
    "Counterexample",
    "RateLimits",
    "StabilityMap",
    "branch",
    "rate_limits",
    "stability_map",
]
