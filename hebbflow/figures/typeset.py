"""LaTeX as MathML, which a browser sets with no script and nothing from the network."""

from __future__ import annotations

import re

from latex2mathml.converter import convert

STYLE = """
math { font-family: "STIX Two Math", "Cambria Math", "Latin Modern Math", "DejaVu Math TeX Gyre", math; }
math[display="block"] { overflow: auto hidden; padding: .35em 0; justify-content: safe center; }
mtd { padding: .15em .3em; }
mtd[columnalign="right"] { text-align: right; text-align: -webkit-right; padding-right: 0; }
mtd[columnalign="left"] { text-align: left; text-align: -webkit-left; padding-left: 0; }
"""


def mathml(latex: str, block: bool = True) -> str:
    """The markup for LaTeX that hebbflow wrote. It is not for a user's own words."""
    source = latex.replace(r"\begin{aligned}", r"\begin{array}{rl}").replace(r"\end{aligned}", r"\end{array}")
    source = source.replace(r"\frac{d", r"\dfrac{d")
    source = re.sub(r"(?<=\\\\)\[\d+pt\]", "", source)  # the converter prints a row's spacing as text
    markup: str = convert(source, display="block" if block else "inline")
    return markup
