"""`hebbflow rates`."""

from __future__ import annotations

from hebbflow.cli.options import Json, RuleName, Seed, Setup, grouped
from hebbflow.cli.output import emit


@grouped
def command(rule: RuleName, setup: Setup, seed: Seed = 0, json: Json = False) -> None:
    """Find the largest stable constant rate of the averaged map, and the fastest."""
    emit(setup.system(rule).rate_limits(rng=seed), json)
