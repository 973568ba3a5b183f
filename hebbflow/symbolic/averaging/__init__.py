"""The average over the input: by second moments, by Isserlis' theorem and by Stein's lemma."""

from hebbflow.symbolic.averaging.expectation import as_integrals, average, linear_map

__all__ = ["as_integrals", "average", "linear_map"]
