"""Exact work: the language, averaging, derivatives, the prover and closed-form conditions."""
