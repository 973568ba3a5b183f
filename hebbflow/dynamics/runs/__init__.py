"""Runs of a rule in its three forms: the averaged flow, the averaged map and the per-sample map."""

from hebbflow.dynamics.runs.forms import dct, ddt, sdt
from hebbflow.dynamics.runs.run import Run
from hebbflow.dynamics.runs.status import Form, Status

__all__ = ["Form", "Run", "Status", "dct", "ddt", "sdt"]
