"""The system that users work with: a model, with every analysis as a method."""

from __future__ import annotations

import importlib
from typing import Any

from hebbflow.dynamics.model import Model

_HOMES = {
    "dct": "runs",
    "ddt": "runs",
    "sdt": "runs",
    "fixed_points": "points",
    "learned_solutions": "points",
}
_HOMES |= {"portrait": "portraits", "branch": "stability", "rate_limits": "stability"}
_HOMES |= {"basins": "ensembles", "spread": "ensembles", "cobweb": "ensembles"}


class System(Model):
    def __getattr__(self, name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(name)
        return getattr(importlib.import_module(f"hebbflow.dynamics.{_HOMES[name]}"), name).__get__(self)
