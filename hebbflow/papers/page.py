"""The report as one page that needs no network, and its figures as files."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from hebbflow.figures import save, typeset
from hebbflow.files import replacing
from hebbflow.papers.claims import Chapter, Picture


def write_page(chapters: Sequence[Chapter], folder: Path) -> Path:
    def embedded(picture: Picture) -> str:
        """Save the figure, and give it as an address that holds it."""
        for suffix in ".png", ".pdf":
            save(picture.figure, folder / f"{picture.name}{suffix}")
            picture.figure.set_layout_engine("none")  # the first drawing has placed everything
        return (
            "data:image/png;base64,"
            + base64.b64encode((folder / f"{picture.name}.png").read_bytes()).decode()
        )

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": prose, "display": _display, "embedded": embedded}
    claims = [claim for chapter in chapters for claim in chapter.claims]
    page = environment.get_template("page.html").render(
        chapters=chapters, claims=claims, math_style=Markup(typeset.STYLE)
    )
    with replacing(folder / "index.html") as temporary:
        temporary.write_text(page, encoding="utf-8")
    return folder / "index.html"


def prose(text: str) -> Markup:
    """Words, with what stands between dollar signs set as mathematics."""
    # A stop or a comma stays on the line of the formula before it.
    formula = Markup('<span class="whole">{}{}</span>')
    return Markup().join(
        formula.format(Markup(typeset.mathml(latex, block=False)), stop) if latex else escape(words)
        for latex, stop, words in re.findall(r"\$([^$]+)\$([.,:]?)|([^$]+)", text)
    )


def _display(latex: str) -> Markup:
    return Markup(typeset.mathml(latex))
