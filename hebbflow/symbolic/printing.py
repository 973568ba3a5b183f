"""Expressions as text in the language, and as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.operations import Symbol, latex_name
from hebbflow.symbolic.tree import Expr, Level, Printed, walk

PRINT_LIMIT = 1_000_000
"""Nodes in an expression that is written out."""

_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "\n": " ",
    "\r": " ",
}


def text(expr: Expr, names: Mapping[str, Expr] | None = None) -> str:
    """Text that reads back as the same value. A part that `names` defines is printed by its name."""
    return _printed(expr, names or {}, as_latex=False)


def paper(expr: Expr) -> str:
    """Plain text with a paper's notation: Q W - W triu(W' Q W). A product by element keeps its *."""
    return _printed(expr, {}, as_latex=False, like_paper=True).replace("**", "^")


def latex(expr: Expr, names: Mapping[str, Expr] | None = None) -> str:
    """LaTeX as a paper would print it. Entries count from 1 there."""
    source = _printed(expr, names or {}, as_latex=True)
    # A function's name asks for a thin space before it, which is only wanted after another factor.
    return re.sub(r"(^|[({\[+=,-] ?|\\, )\\,(?=\\mathrm)", r"\1", source)


def aligned(equations: Sequence[tuple[str, str]]) -> str:
    """Equations in LaTeX, each given as its two sides, one below another."""
    if len(equations) == 1:
        return " = ".join(equations[0])
    body = r" \\ ".join(f"{left} &= {right}" for left, right in equations)
    return rf"\begin{{aligned}} {body} \end{{aligned}}"


def latex_text(words: str) -> str:
    """A user's words, escaped so that LaTeX sets them as they are."""
    return words.translate(str.maketrans(_LATEX_ESCAPES))


def _printed(expr: Expr, names: Mapping[str, Expr], as_latex: bool, like_paper: bool = False) -> str:
    if expr.length > PRINT_LIMIT:
        raise HebbflowError(f"the expression has over {PRINT_LIMIT} terms, too many to write out")
    done: dict[Expr, Printed] = {
        value: (latex_name(name) if as_latex else name, Level.ATOM)
        for name, value in names.items()
        if value.symbols and not isinstance(value.op, Symbol)
    }

    def p(node: Expr, level: Level) -> str:
        if node not in done:
            form = node.op.latex if as_latex else node.op.paper if like_paper else node.op.text
            done[node] = form(p, *node.args)
        source, own = done[node]
        return source if own >= level else rf"\left({source}\right)" if as_latex else f"({source})"

    for node in walk(expr, skip=done.__contains__):  # from the leaves up, so that depth costs no stack
        p(node, Level.OR)
    return done[expr][0]
