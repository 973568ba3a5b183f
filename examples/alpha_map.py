"""Test a printed bound for nonlinear PCA against the true stable region, and derive the right one."""

import numpy as np

import hebbflow as hf

system = hf.System("nonlinear-pca", hf.Gaussian([3, 2, 1]), m=2)
grid = {"alpha1": np.linspace(0.2, 24, 120), "alpha3": np.linspace(-8, 1.5, 120)}
region = hf.sweep(system, grid, claim="alpha3 < 0 and alpha1 > -alpha3 * lambda_max")
print(region)
print("The true condition:", hf.conditions("nonlinear-pca", n=3, m=2).condition)
hf.plot(region).figure.savefig("alpha_map.png")
