"""Total least squares by the minor component, after Peng, Yi, Xiang and Zhang (2012)."""

from hebbflow.dynamics.fitting.learning import fit
from hebbflow.dynamics.fitting.result import Fit, FitStatus

__all__ = ["Fit", "FitStatus", "fit"]
