"""Numerical work: inputs, the three forms, fixed points, sweeps, the engine and the applications."""
