"""Many runs at once, on the engine: ensembles, basins of attraction, and the noise about the average."""

from hebbflow.dynamics.ensembles.basins_of_attraction import Basins, basins
from hebbflow.dynamics.ensembles.cobwebs import Cobweb, cobweb
from hebbflow.dynamics.ensembles.runs import ensemble
from hebbflow.dynamics.ensembles.spreading import Spread, spread
from hebbflow.dynamics.ensembles.workers import cluster

__all__ = ["Basins", "Cobweb", "Spread", "basins", "cluster", "cobweb", "ensemble", "spread"]
