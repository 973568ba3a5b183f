"""Expressions as labels, in Matplotlib's mathtext."""

from __future__ import annotations

from matplotlib.mathtext import MathTextParser

from hebbflow.figures.canvas import plain
from hebbflow.symbolic import printing
from hebbflow.symbolic.rule import Rule
from hebbflow.symbolic.tree import Expr

LONGEST = 80
"""The characters of typed text past which an expression is too long for a label."""


def formula(expr: Expr, typed: str, rule: Rule) -> str:
    """The expression as a paper would print it, with the rule's own names; else as it was typed."""
    source = "$" + printing.latex(expr, rule.names).replace(r"\quad", r"\ ") + "$"
    if len(typed) > LONGEST:
        return plain(f"{typed:.{LONGEST - 20}}...")
    try:
        MathTextParser("path").parse(source)
    except ValueError:  # mathtext knows only a part of LaTeX
        return plain(typed)
    return source
