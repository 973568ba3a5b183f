"""Checking derivations: a prover for every size, and a refuter on small exact instances."""

from hebbflow.symbolic.proof.checking import check
from hebbflow.symbolic.proof.results import Checked, Step
from hebbflow.symbolic.proof.verdicts import Counterexample, Verdict

__all__ = ["Checked", "Counterexample", "Step", "Verdict", "check"]
