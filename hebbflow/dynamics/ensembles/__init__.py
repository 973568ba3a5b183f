"""Many runs at once, on the engine: ensembles, basins of attraction, and the noise about the average."""

from hebbflow.dynamics.ensembles.runs import ensemble
from hebbflow.dynamics.ensembles.workers import cluster

__all__ = ["cluster", "ensemble"]
