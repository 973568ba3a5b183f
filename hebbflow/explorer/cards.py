"""The four views on the page, each with its own settings."""

from __future__ import annotations

import base64
import functools
from collections.abc import Callable
from typing import Any

from hebbflow.errors import HebbflowError
from hebbflow.explorer import markup
from hebbflow.explorer.components import Card, Widgets, column, row
from hebbflow.explorer.pictures import Picture
from hebbflow.explorer.session import Session

NOTHING, AUTOMATIC = "nothing", "automatic"
MEASURES = {
    AUTOMATIC: AUTOMATIC,
    "direction error": "error",
    "direction cosine": "direction_cosine",
    "principal angles": "principal_angles",
    "norms": "norms",
    "output variances": "output_variances",
    "entries of the state": "state",
}
HEADINGS = {
    "portrait": ("Phase portrait", "Click to start a path"),
    "stability": ("Stability map", "Click to go there"),
    "convergence": ("Convergence", ""),
    "fixed-points": ("Fixed points", ""),
}


class Cards:
    def __init__(self, session: Session, widgets: Widgets) -> None:
        self._session = session
        self._shown: dict[str, object] = {}
        self._cards = {
            name: Card(functools.partial(self._use, name), title=title, hint=hint)
            for name, (title, hint) in HEADINGS.items()
        }
        self._actions: dict[str, Callable[[], None]] = {
            "Zoom in": lambda: session.zoom(1 / 2),
            "Zoom out": lambda: session.zoom(2),
            "Reset": lambda: session.choose("portrait", limits=None, clicks=(), start={}),
        }
        self._plane = widgets.add(
            "TextInput",
            "Axes of the portrait",
            lambda text: session.choose("portrait", plane=text.strip() or None, limits=None, clicks=()),
            placeholder="automatic, or such as v1,v3 or W[0,0],W[1,1]",
        )
        self._across, self._up = (
            widgets.add("Select", label, self._choose_axes) for label in ("Across", "Up")
        )
        self._measure = widgets.add(
            "Select",
            "Measure",
            lambda name: session.choose("convergence", measure=None if name == AUTOMATIC else name),
            options=MEASURES,
        )
        settings = {
            "portrait": [self._plane],
            "stability": [row(self._across, self._up)],
            "convergence": [self._measure],
        }
        self.layouts = [column(card, *settings.get(name, ())) for name, card in self._cards.items()]

    def show(self) -> None:
        """The settings."""
        scene, names = self._session.scene, list(self._session.outline.variables)
        across, up, *_ = (*scene.axes, NOTHING, NOTHING)
        self._across.param.update(options=names or [NOTHING], value=across, disabled=not names)
        self._up.param.update(options=[*(name for name in names if name != across), NOTHING], value=up)
        self._plane.value, self._measure.value = scene.plane or "", scene.measure or AUTOMATIC

    def show_answers(self) -> None:
        for name, view in self._session.views.items():
            card, shown = self._cards[name], view.answer
            if self._shown.get(name) != (shown, view.problem):
                self._shown[name] = shown, view.problem
                problem = view.problem and f"Not shown: {view.problem}"
                card.content = self._content(shown) if shown else {"problem": problem}
            if name == "portrait" and shown and shown.frame:
                card.actions = ["Reset"] if shown.frame.is_sphere else list(self._actions)
            card.busy = view.busy

    def _content(self, shown: Picture) -> dict[str, Any]:
        said = self._session.outline.notes  # these stand beside the input
        return {
            "picture": _address(shown.png, "image/png") if shown.png else None,
            "clickable": shown.frame is not None,
            "table": shown.table,
            "caption": f"{shown.caption}.",
            "notes": [markup.note(words) for words in shown.notes if words not in said],
            "python": shown.recipe.python(),
            "command": shown.recipe.command(),
        }

    def _choose_axes(self, _: str) -> None:
        """To choose for across what is up swaps the two."""
        across, up = self._across.value, self._up.value
        chosen = (across, self._session.scene.axes[0] if up == across else up)
        self._session.choose("stability", axes=tuple(name for name in chosen if name != NOTHING))

    async def _use(self, name: str, event: Any) -> None:
        try:
            match event.data:
                case {"click": [across, up]}:
                    await self._session.click(name, across, up)
                case {"action": action}:
                    self._actions[action]()
                case {"download": kind}:
                    file, content = await self._session.download(name, kind)
                    self._cards[name].reply(name=file, href=_address(content, "application/octet-stream"))
        except HebbflowError as error:
            self._cards[name].reply(problem=str(error))


def _address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
