"""Maps over parameters: of stability, outcomes, Lyapunov exponents, orbits, or any measure of the end."""

from hebbflow.dynamics.sweeps.result import Sweep
from hebbflow.dynamics.sweeps.sweeping import sweep

__all__ = ["Sweep", "sweep"]
