"""Sanger (1993), "Relation Between Oja's Weighted Subspace Algorithm and Brockett's Algorithm"."""

from __future__ import annotations

import numpy as np

import hebbflow as hf
from hebbflow.figures import new_figure
from hebbflow.figures.canvas import BLUE, VERMILION
from hebbflow.papers.algebra import algebra
from hebbflow.papers.claims import Chapter, Claim, Evidence, Method, Picture
from hebbflow.symbolic.catalogue import RuleLike

TITLE = "Sanger (1993): WSA, Brockett and nonlinear PCA"
SOURCE = (
    "T. Sanger, \"Relation Between Oja's Weighted Subspace Algorithm and Brockett's Algorithm\", "
    "a note of 6 December 1993."
)
SAME_PATH = 1e-7
TIMES = np.linspace(0, 12, 121)


def chapter() -> Chapter:
    entries = Claim(
        "wsa.entries",
        r"$N A N^{-1}$ has the entries $(n_i / n_j) a_{ij}$, as in the note's comparison with SGA and GHA.",
        [algebra("wsa.entries")],
    )
    return Chapter(TITLE, [substitution(), entries, exact()], SOURCE)


def substitution() -> Claim:
    changed = hf.rule("wsa").substitute("W = V @ inv(D)")
    comparison = hf.compare(changed, "brockett", {"N": "inv(D)"})
    paths, picture = _paths(changed, "W @ D", "wsa-substitution", "Z D")
    related = Evidence(
        Method.NUMERICAL,
        paths.supports,
        f'{paths.finding} The note calls the changed field $F$ "almost equivalent" to Brockett\'s, $G$. '
        f"Comparing them gives: {comparison.relation}.",
        equations=[comparison.latex()],
    )
    statement = "$W = Z D$ and $N = D^{-1}$ turn (1) into (3), (4) and (6), and (2) is (5)."
    return Claim("wsa.substitution", statement, [algebra("wsa.substitution"), related], pictures=[picture])


def exact(brockett: RuleLike = "brockett") -> Claim:
    changed = hf.rule("wsa").substitute("W = V @ inv(sqrt(D))")
    comparison = hf.compare(changed, brockett, {"N": "inv(D)"})
    compared = Evidence(
        Method.EXACT,
        None if comparison.relation == "undecided" else comparison.relation == "rescaled",
        f"Comparing the changed field $F$ with Brockett's, $G$, gives: {comparison.relation}.",
        equations=[comparison.latex()],
    )
    paths, picture = _paths(changed, "W @ sqrt(D)", "wsa-exact", r"Z \sqrt{D}")
    return Claim(
        "wsa.exact",
        r"Beyond the note: $W = Z \sqrt{D}$ gives exactly Brockett's field times $N^{-1}$, so the two share "
        "their fixed points and differ by one rate a column.",
        [algebra("wsa.exact"), compared, paths],
        pictures=[picture],
    )


def _paths(changed: hf.Rule, mapping: str, name: str, latex: str) -> tuple[Evidence, Picture]:
    """WSA's path under the map, beside the path of the changed rule from the mapped start."""
    source = hf.Gaussian([3, 2, 1])
    mapped = hf.System("wsa", source).dct(TIMES[-1], t_eval=TIMES).measure(mapping)
    direct = hf.System(changed, source).dct(TIMES[-1], t_eval=TIMES, start=mapped[0])["V"]
    gap = np.abs(mapped - direct).max()
    page = new_figure((6.4, 3.2))
    ax = page.add_subplot()
    lines = ax.plot(TIMES, direct.reshape(len(TIMES), -1), color=BLUE)
    dots = ax.plot(TIMES[::5], mapped.reshape(len(TIMES), -1)[::5], "o", color=VERMILION, markersize=3.5)
    ax.set(xlabel="time $t$", ylabel="entries of $W$")
    page.legend(
        [lines[0], dots[0]],
        ["the changed rule", f"WSA's ${latex}$"],
        loc="outside upper center",
        ncols=2,
        frameon=False,
    )
    finding = (
        f"On the spectrum (3, 2, 1), WSA's path under the map and the changed rule's differ by {gap:.1g}."
    )
    caption = f"The two paths coincide under $W = {latex}$."
    return Evidence(Method.NUMERICAL, bool(gap < SAME_PATH), finding), Picture(name, caption, page)
