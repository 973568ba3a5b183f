"""GHA on iris as a flow, as an averaged map and sample by sample, in subplots of your own."""

import matplotlib.pyplot as plt

import hebbflow as hf

system = hf.System("gha", hf.Samples("iris"), m=2)
runs = system.dct(60), system.ddt(0.1, time=60), system.sdt(0.01, time=60)

figure, (above, below) = plt.subplots(2, sharex=True, figsize=(7, 6), layout="constrained")
hf.plot(*runs, ax=above, unit="worst")
hf.plot(*runs, ax=below, measure="trace(W.T @ Q @ W)")
figure.savefig("three_forms.png")
