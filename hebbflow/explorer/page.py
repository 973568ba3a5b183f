"""The page of one session."""

from __future__ import annotations

import panel as pn

from hebbflow.explorer import markup
from hebbflow.explorer.cards import Cards
from hebbflow.explorer.components import Passage, Widgets, static
from hebbflow.explorer.controls import InputBox, RuleBox, SliderBox
from hebbflow.explorer.outline import Outline
from hebbflow.explorer.session import Session


class Page:
    def __init__(self, outline: Outline) -> None:
        self.session = Session(outline, self._show)
        self._widgets = Widgets()
        self._boxes: dict[str, RuleBox | SliderBox | InputBox] = {
            "rule": RuleBox(self.session, self._widgets),
            "sliders": SliderBox(self.session, self._widgets),
            "input": InputBox(self.session, self._widgets),
        }
        self._cards = Cards(self.session, self._widgets)
        self._equations, self._verdict = Passage(), Passage()
        self._edits_shown = -1
        self._show()

    def template(self) -> pn.Template:
        views = {f"view{index}": layout for index, layout in enumerate(self._cards.layouts)}
        parts = {name: box.layout for name, box in self._boxes.items()}
        template = pn.Template(
            static("page.html"),
            items={**parts, "equations": self._equations, "verdict": self._verdict, **views},
        )
        template.add_variable("style", static("page.css"))
        template.add_variable("views", list(views))
        return template

    def _show(self) -> None:
        session = self.session
        self._verdict.put(markup.verdict(session.verdict, session.is_editing))
        self._equations.put(markup.equations(session.outline.rule))
        self._cards.show_answers()
        # While an edit is waiting, its control would be pulled back.
        if not session.is_editing and self._edits_shown != session.edits_made:
            self._edits_shown = session.edits_made
            with self._widgets.quietly():
                self._cards.show()
                for box in self._boxes.values():
                    box.show()
