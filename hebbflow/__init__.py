"""hebbflow: an explorer for averaged learning equations.

The public names load on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hebbflow.dynamics.ensembles import cluster as cluster
    from hebbflow.dynamics.fitting import fit as fit
    from hebbflow.dynamics.inputs import Gaussian as Gaussian
    from hebbflow.dynamics.inputs import Samples as Samples
    from hebbflow.dynamics.kernel import potential as potential
    from hebbflow.dynamics.sweeps import sweep as sweep
    from hebbflow.dynamics.system import System as System
    from hebbflow.errors import HebbflowError as HebbflowError
    from hebbflow.figures import plot as plot
    from hebbflow.papers.report import reproduce as reproduce
    from hebbflow.symbolic.catalogue import catalogue as catalogue
    from hebbflow.symbolic.catalogue import rule as rule
    from hebbflow.symbolic.comparison import compare as compare
    from hebbflow.symbolic.conditions import conditions as conditions
    from hebbflow.symbolic.proof import check as check
    from hebbflow.symbolic.rule import Rule as Rule

_HOMES = {
    "HebbflowError": "errors",
    "Rule": "symbolic.rule",
    "rule": "symbolic.catalogue",
    "catalogue": "symbolic.catalogue",
    "check": "symbolic.proof",
    "compare": "symbolic.comparison",
    "conditions": "symbolic.conditions",
    "Gaussian": "dynamics.inputs",
    "Samples": "dynamics.inputs",
    "System": "dynamics.system",
    "sweep": "dynamics.sweeps",
    "cluster": "dynamics.ensembles",
    "fit": "dynamics.fitting",
    "potential": "dynamics.kernel",
    "plot": "figures",
    "reproduce": "papers.report",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hebbflow' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hebbflow.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
