"""Hoffmann (2005), the cylindrical potential: its formulas as printed, and what it does to point sets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import hebbflow as hf
from hebbflow.figures import figure, new_figure
from hebbflow.papers.algebra import algebra
from hebbflow.papers.claims import Chapter, Claim, Evidence, Method, Picture, Section
from hebbflow.results import Table
from hebbflow.symbolic.tree import Array

TITLE = "Hoffmann (2005): the cylindrical potential"
SOURCE = 'H. Hoffmann, "Cylindrical potential", section 5.2.2 of a thesis of 2005.'

AGREES = 1e-10
"""The relative difference that rounding can explain."""

SIGMA, Q = 0.3, 40
SETTING = (
    r"With the kernel $(x^\top y + 1)^2$, whose feature map can be written out, on 60 points in three "
    "dimensions and 4 components, at 200 other points"
)


def chapter() -> Chapter:
    example = Example.draw()
    claims = [projection(example), potential(example), reduced_set(example)]
    return Chapter(TITLE, [*claims, shapes(), recall()], SOURCE)


@dataclass(frozen=True)
class Example:
    """Data x, other points z, and ordinary PCA in a feature space that is written out."""

    x: Array
    z: Array
    centred: Array
    """phi(z) less the data's mean."""
    axes: Array
    alphas: Array

    @staticmethod
    def draw() -> Example:
        points = np.random.default_rng(0).normal(size=(260, 3)) * [1, 0.7, 0.4]
        lifted = np.column_stack([points, np.ones(len(points))])
        features = np.einsum("pi,pj->pij", lifted, lifted).reshape(len(points), -1)
        features -= features[:60].mean(axis=0)
        left, values, axes = np.linalg.svd(features[:60])
        return Example(points[:60], points[60:], features[60:], axes[:4], left[:, :4] / values[:4])

    @property
    def projections(self) -> Array:
        return np.asarray(self.centred @ self.axes.T)

    def kernel(self, points: Array) -> Array:
        return np.asarray((points @ self.x.T + 1) ** 2)


def projection(example: Example) -> Claim:
    k, gram = example.kernel(example.z), example.kernel(example.x)
    printed = (k - gram.mean(axis=0) - k.mean(axis=1, keepdims=True) + gram.mean()) @ example.alphas
    error = _difference(printed, example.projections)
    finding = f"{SETTING}, (5.6) and the projection in feature space differ by {error:.0e} of their size."
    return Claim(
        "kpca.projection",
        "Equation (5.6) gives the projection $f_l(z)$ on a component from kernel values alone.",
        [algebra("kpca.projection"), Evidence(Method.NUMERICAL, error < AGREES, finding)],
    )


def potential(example: Example) -> Claim:
    direct = np.sum((example.centred - example.projections @ example.axes) ** 2, axis=1)
    model = hf.potential(example.x, 1, len(example.axes), kernel="polynomial", center=False)
    error = _difference(model(example.z), direct)
    finding = f"{SETTING}, (5.8) and the reconstruction error differ by {error:.0e} of their size."
    return Claim(
        "kpca.potential",
        r"The reconstruction error (5.5) is the spherical potential less $\sum_l f_l(z)^2$: (5.7) and (5.8).",
        [algebra("kpca.potential"), Evidence(Method.NUMERICAL, error < AGREES, finding)],
    )


def reduced_set(example: Example) -> Claim:
    """With all the data as the reduced set, beta = alpha, and (5.9) must be exact."""
    k, gram = example.kernel(example.z), example.kernel(example.x)
    mean = np.full(len(gram), 1 / len(gram))

    def error(betas: Array, corrected: bool) -> float:
        total = betas.sum(axis=0)
        last = mean @ gram @ mean if corrected else np.diag(betas.T @ gram @ betas)
        f = k @ (betas - np.outer(mean, total)) - mean @ gram @ betas + total * last
        return _difference(f, example.projections)

    # The centred features sum to 0, so a constant added to every alpha gives the same component.
    cases = {"sum to 0, as an eigenvector's do": example.alphas, "sum to 1": example.alphas + mean[:, None]}
    errors = {name: [error(alphas, False), error(alphas, True)] for name, alphas in cases.items()}
    table = Table(
        ["the alphas", "error of (5.9) as printed", "corrected"],
        [[name, *(f"{value:.0e}" for value in pair)] for name, pair in errors.items()],
    )
    finding = (
        f"{SETTING}, with all the data as the reduced set, (5.9) should be exact. Adding a constant to the "
        "alphas leaves each component as it is. The table has the errors, relative to the projections' size."
    )
    exact = all(printed < AGREES for printed, _ in errors.values())
    return Claim(
        "kpca.reduced-set",
        "Equation (5.9) gives the projection $f_l(z)$ over a reduced set.",
        [algebra("kpca.reduced-set"), Evidence(Method.NUMERICAL, exact, finding, tables=[table])],
        correction=r"The last term needs $\beta^0_i \beta^0_j$ in place of $\beta^l_i \beta^l_j$. "
        "The slip is harmless for true eigenvectors, whose alphas sum to 0.",
    )


def point_sets() -> dict[str, Array]:
    rng = np.random.default_rng(0)
    turn, along = np.linspace(0, 2 * np.pi, 200, endpoint=False), np.linspace(0, 1, 400)
    ring = [0.8, 2.2] + 0.7 * np.column_stack([np.cos(turn), np.sin(turn)])
    line = np.linspace([1.9, 1.2], [3, 3], 100)
    square = rng.uniform([0.6, 0], [1.5, 0.9], (200, 2))
    angle = 4 * np.pi * np.sqrt(0.03 + 0.97 * along)
    spiral = 1.5 + 0.13 * angle[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    sine = np.column_stack([3 * along, 1.5 + np.sin(2 * np.pi * along)])
    return {
        "ring, line and square": rng.normal(np.vstack([ring, line, square]), 0.01),
        "spiral": rng.normal(spiral, 0.02),
        "noisy sine": np.vstack([rng.normal(sine, 0.03), rng.uniform(0, 3, (30, 2))]),
    }


def shapes() -> Section:
    from sklearn.metrics import roc_auc_score

    page = new_figure((10, 5.8))
    rows = []
    for axes, (name, points) in zip(page.subplots(2, 3).T, point_sets().items(), strict=True):
        training, held_out = points[::2], points[1::2]
        background = np.random.default_rng(1).uniform(points.min(axis=0), points.max(axis=0), (2000, 2))
        tests = np.vstack([held_out, background])
        row: list[object] = [name]
        for ax, q in zip(axes, (0, Q), strict=True):
            model = hf.potential(training, SIGMA, q)
            hf.plot(model, ax=ax, paths=0, key=False)
            ax.set_title(f"{name}\n{'cylindrical' if q else 'spherical'}", fontsize="medium")
            row.append(f"{roc_auc_score(np.arange(len(tests)) >= len(held_out), model(tests)):.3f}")
        rows.append([*row, f"{model.explained:.1%}"])
    table = Table(["point set", "AUC, spherical", "AUC, cylindrical", f"variance in {Q} components"], rows)
    text = (
        rf"Both potentials with a Gaussian kernel of $\sigma = {SIGMA}$, on generated point sets. The "
        f"spherical one ($q = 0$) is lowest where points are densest. The cylindrical one ($q = {Q}$) has "
        "valleys that follow their shape, and dents at outliers. The AUC is how well each tells held-out "
        "points from uniform ones in the same box."
    )
    caption = "The spherical potential (top) and the cylindrical one (bottom). White is low."
    return Section("Spherical against cylindrical", text, [Picture("kpca-shapes", caption, page)], [table])


def recall() -> Section:
    points = point_sets()["ring, line and square"]
    model = hf.potential(points, SIGMA, Q)
    recalled = model.recall([0.4, None])
    reduction = model.reduce(len(points) // 5).reduction
    assert reduction is not None
    text = (
        r"The potential is a dynamical system too, $\dot z = -\nabla E(z)$. Recall holds the known "
        "coordinates and descends in the others. The line $x = 0.4$ meets the ring twice, at "
        f"$y = 2.2 \\pm {np.sqrt(0.7**2 - 0.4**2):.3f}$, and the table lists every minimum found along it. "
        f"A reduced set of {reduction.size} of the {len(points)} points gives this potential to "
        f"{reduction.rms_error:.0e} rms."
    )
    pictures = [
        Picture("kpca-descent", "Descent paths, and the minima that they reach.", figure(model.landscape())),
        Picture("kpca-recall", "The completions of the pattern (0.4, ?).", figure(recalled)),
    ]
    return Section("Descent and recall", text, pictures, recalled.summary().tables)


def _difference(values: Array, truth: Array) -> float:
    return float(np.abs(values - truth).max() / np.abs(truth).max())
