"""hebbflow: an explorer for averaged learning equations.

The public names load on first use, so that the command line starts quickly.
"""

import importlib
from typing import Any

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
    "fit": "dynamics.fitting",
    "potential": "dynamics.kernel",
    "plot": "figures",
    "reproduce": "papers",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hebbflow' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hebbflow.{_HOMES[name]}"), name)
