"""A rule that is not in the catalogue, on samples: one ICA unit finds a source in a mixture."""

import numpy as np

import hebbflow as hf

rng = np.random.default_rng(0)
sources = rng.laplace(scale=0.5**0.5, size=(20_000, 3))  # independent, with unit variance and heavy tails
mixing = np.linalg.qr(rng.normal(size=(3, 3))).Q

rule = "y = w.T @ x; dw = y**3 * (x - y * w)"  # climbs the fourth moment of y on the unit sphere
run = hf.System(rule, hf.Samples(sources @ mixing.T)).dct()
shares = mixing.T @ run.state["w"]
print(run.status, "with these weights on the sources:", shares.round(2))
assert np.abs(shares).max() > 0.99
hf.plot(run, measure="E(y**4)").figure.savefig("ica.png")
