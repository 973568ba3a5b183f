"""The system that users work with: a model, with every analysis as a method."""

from hebbflow.dynamics import ensembles, points, portraits, runs, stability
from hebbflow.dynamics.model import Model


class System(Model):
    """A rule on an input, such as `System("gha", Gaussian([4, 3, 2, 1]), m=2)`.

    `params` sets parameters and starts, by name or by entry ("D[0, 0]"), as numbers or as text.
    """

    dct = runs.dct
    ddt = runs.ddt
    sdt = runs.sdt
    fixed_points = points.fixed_points
    learned_solutions = points.learned_solutions
    portrait = portraits.portrait
    branch = stability.branch
    rate_limits = stability.rate_limits
    basins = ensembles.basins
    spread = ensembles.spread
    cobweb = ensembles.cobweb
