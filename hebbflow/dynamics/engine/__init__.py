"""The compiled engine: many runs of any rule at once, a lane each, in vector instructions.

`flow` and `iterate` make a job from a model. Its `equations` are lowered to LLVM's instructions inside a
stepper (`flow_stepper`, `map_stepper`), which is Python whose arithmetic on `values` writes the `code`.
LLVM is loaded when a job first runs.
"""

from hebbflow.dynamics.engine.forms import flow, iterate
from hebbflow.dynamics.engine.job import Job
from hebbflow.dynamics.engine.lanes import Cancel, Cancelled, Lanes, Stop

__all__ = ["Cancel", "Cancelled", "Job", "Lanes", "Stop", "flow", "iterate"]
