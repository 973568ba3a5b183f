"""Hoffmann's potential: the reconstruction error of kernel PCA, as a landscape over the data's space."""

from hebbflow.dynamics.kernel.result import Potential
from hebbflow.dynamics.kernel.training import potential

__all__ = ["Potential", "potential"]
