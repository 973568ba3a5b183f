"""The widgets, tied to a session: each sends it an edit, and `show` copies its state back."""

from __future__ import annotations

import asyncio
import base64
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import panel as pn

import hebbflow as hf
from hebbflow.dynamics.tables.embedded import EMBEDDED
from hebbflow.errors import HebbflowError
from hebbflow.explorer import markup
from hebbflow.explorer.components import Card, Sliders, Upload, static
from hebbflow.explorer.outline import Outline
from hebbflow.explorer.pictures import Picture
from hebbflow.explorer.scene import Scene, parsed
from hebbflow.explorer.session import UPLOAD_LIMIT, Session
from hebbflow.explorer.views import View
from hebbflow.figures import typeset

TYPING_PAUSE = 0.25
"""Seconds after a key before the rule is read, so that a word half typed is no error."""

OWN, GAUSSIAN, UPLOAD, NOTHING = "your own", "Gaussian", "your file", "nothing"
FORMS = {"Flow (DCT)": "dct", "Map (DDT)": "ddt", "Samples (SDT)": "sdt"}
MEASURES = {
    "automatic": "automatic",
    "direction cosine": "direction_cosine",
    "principal angles": "principal_angles",
    "norms": "norms",
    "output variances": "output_variances",
    "entries of the state": "state",
}
CARDS = {
    "portrait": ("Phase portrait", "Click to start a path"),
    "stability": ("Stability map", "Click to go there"),
    "convergence": ("Convergence", ""),
    "fixed-points": ("Fixed points", ""),
}
LOOK: dict[str, Any] = {
    "sizing_mode": "stretch_width",
    "margin": 0,
    "min_width": 0,
    "stylesheets": [static("parts.css") + typeset.STYLE],
}
_SPACED: dict[str, Any] = {**LOOK, "styles": {"gap": "8px"}}


class Page:
    def __init__(self, outline: Outline) -> None:
        self.session = session = Session(outline, self.show)
        self._is_showing = False
        self._serial = 0
        self._typing: asyncio.TimerHandle | None = None
        self._shown: dict[str, object] = {}
        widgets, choose = pn.widgets, session.choose

        self.picker = self._control(widgets.Select, self._pick, "Rule")
        self.text = widgets.TextAreaInput(
            label="Its text, which you can edit", value=outline.rule.text, rows=8, max_length=2**20, **LOOK
        )
        self._watch(self.text, "value_input", self._type)
        self.form = self._control(
            widgets.RadioButtonGroup, lambda form: choose("sliders", form=form), "Form", options=FORMS
        )
        self.own_rate = self._control(
            widgets.Checkbox, lambda own: choose("sliders", own_rate=own), "Use the rule's own rate"
        )
        self.sliders = Sliders(state={"sliders": [], "serial": 0}, **LOOK)
        self.sliders.on_msg(lambda event: self._slide(**event.data))

        self.source = self._control(widgets.Select, self._choose_source, "Input")
        self.n = self._control(widgets.IntInput, self._resize, "Inputs n", start=1)
        self.m = self._control(widgets.IntInput, lambda m: choose("sizes", m=m), "Units m", start=1)
        self.file = Upload(limit=UPLOAD_LIMIT, **LOOK)
        self.file.on_msg(lambda event: self._upload(**event.data))
        self.columns = self._control(
            widgets.TextInput,
            lambda text: session.read_with(columns=text.strip() or None),
            "Columns",
            placeholder="all, or such as x,y or 0-3",
        )
        self.center = self._control(
            widgets.Checkbox, lambda center: session.read_with(center=center), "Centre the data"
        )
        self.drop = self._control(
            widgets.Checkbox, lambda drop: session.read_with(drop_missing=drop), "Drop incomplete rows"
        )

        self.plane = self._control(
            widgets.TextInput,
            lambda text: choose("portrait", plane=text.strip() or None, limits=None, clicks=()),
            "Axes of the portrait",
            placeholder="automatic, or such as v1,v3 or W[0,0],W[1,1]",
        )
        self.across = self._control(widgets.Select, self._choose_axes, "Across")
        self.up = self._control(widgets.Select, self._choose_axes, "Up")
        self.measure = self._control(
            widgets.Select,
            lambda measure: choose("convergence", measure=None if measure == "automatic" else measure),
            "Measure",
            options=MEASURES,
        )
        self.actions: dict[str, Callable[[], None]] = {
            "Zoom in": lambda: session.zoom(1 / 2),
            "Zoom out": lambda: session.zoom(2),
            "Reset": lambda: choose("portrait", limits=None, clicks=(), start={}),
        }
        self.cards = {
            name: Card(title=title, hint=hint, busy=True, content={}, **LOOK)
            for name, (title, hint) in CARDS.items()
        }
        for name, card in self.cards.items():
            card.on_msg(functools.partial(self._use_card, name))

        self.equations, self.verdict, self.notes = _passage(), _passage(), _passage()
        self.invitation = _passage()
        self.invitation.object = markup.INVITATION
        self.errors = {group: _passage() for group in ("rule", "sliders", "sizes", "input")}
        self.show()

    def template(self) -> pn.Template:
        errors = self.errors
        reading = [self.columns, pn.Row(self.center, self.drop, **_SPACED)]
        settings = {
            "portrait": [self.plane],
            "stability": [pn.Row(self.across, self.up, **_SPACED)],
            "convergence": [self.measure],
        }
        views = {name.replace("-", "_"): [card, *settings.get(name, ())] for name, card in self.cards.items()}
        parts = {
            "rule": [self.picker, self.text, errors["rule"]],
            "sliders": [self.form, self.sliders, self.invitation, self.own_rate, errors["sliders"]],
            "input": [
                pn.Row(self.source, self.n, self.m, **_SPACED),
                errors["sizes"],
                self.file,
                *reading,
                errors["input"],
                self.notes,
            ],
            "equations": [self.equations],
            "verdict": [self.verdict],
            **views,
        }
        template = pn.Template(
            static("page.html"), items={name: pn.Column(*items, **_SPACED) for name, items in parts.items()}
        )
        template.add_variable("style", static("page.css"))
        template.add_variable("views", list(views))
        return template

    def show(self) -> None:
        self._is_showing = True
        try:
            self.verdict.object = markup.verdict(self.session.verdict, self.session.is_editing)
            self.equations.object = markup.equations(self.session.outline.rule)
            for group, passage in self.errors.items():
                message = self.session.problems.get(group, "")
                passage.param.update(object=markup.error(message), visible=bool(message))
            for name, view in self.session.views.items():
                self._show_view(name, view)
            # A control that the visitor has changed since would be pulled back.
            if not self.session.is_editing and self._is_new("controls", self.session.edits_made):
                self._show_controls(self.session.outline)
        finally:
            self._is_showing = False

    def _is_new(self, name: str, value: object) -> bool:
        is_new = name not in self._shown or self._shown[name] != value
        self._shown[name] = value
        return is_new

    def _show_view(self, name: str, view: View[Picture]) -> None:
        card, shown = self.cards[name], view.answer
        if self._is_new(name, (shown, view.problem)):
            card.content = (
                _content(shown) if shown else {"problem": view.problem and f"Not shown: {view.problem}"}
            )
            if name == "portrait" and shown and shown.frame:
                card.actions = list(self.actions) if shown.frame.eye is None else ["Reset"]
        card.busy = view.busy

    def _show_controls(self, outline: Outline) -> None:
        scene, rule, problems = outline.scene, outline.rule, self.session.problems
        is_built_in = scene.rule in hf.catalogue() and "rule" not in problems
        if not self._typing:
            options = hf.catalogue() + [OWN] * (not is_built_in)
            self.picker.param.update(options=options, value=scene.rule if is_built_in else OWN)
        self.invitation.visible = scene.rule == Scene.rule
        self.form.value = scene.form
        self.own_rate.param.update(value=scene.own_rate, visible=rule.has_rate and scene.form != "dct")
        self.sliders.state = {
            "sliders": list(map(dataclasses.asdict, outline.sliders)),
            "serial": self._serial,
        }

        upload, data = self.session.upload, scene.data
        self.source.param.update(
            options=[GAUSSIAN, *EMBEDDED, *[UPLOAD] * bool(upload)],
            value=GAUSSIAN if data is None else UPLOAD if data.folder else data.name,
            disabled=not rule.has_input,
        )
        self.file.visible = rule.has_input
        self.n.param.update(value=outline.n, disabled=data is not None or not rule.has_input)
        self.m.param.update(value=outline.m, disabled=not rule.has_units and "rule" not in problems)
        read = self.session.reading
        for widget in self.columns, self.center, self.drop:
            widget.visible = read is not None and rule.has_input
        if read:
            self.columns.value, self.drop.value = read.columns or "", read.drop_missing
            self.center.value = outline.centred if read.center is None else read.center
        self.notes.param.update(object=markup.notes(outline.notes), visible=bool(outline.notes))

        names, (across, up, *_) = list(outline.variables), (*scene.axes, NOTHING, NOTHING)
        self.across.param.update(options=names or [NOTHING], value=across, disabled=not names)
        self.up.param.update(options=[*(name for name in names if name != across), NOTHING], value=up)
        self.plane.value, self.measure.value = scene.plane or "", scene.measure or "automatic"

    def _control(self, kind: Any, act: Callable[[Any], None], label: str, **options: Any) -> Any:
        widget = kind(label=label, **options, **LOOK)
        self._watch(widget, "value", act)
        return widget

    def _watch(self, widget: Any, name: str, act: Callable[[Any], None]) -> None:
        """Act on the visitor's changes, and not on our own."""
        widget.param.watch(lambda event: None if self._is_showing else act(event.new), name)

    def _pick(self, name: str) -> None:
        if name in hf.catalogue():
            self.text.value = self.text.value_input = parsed(name).text
            self._stop_typing()
            self.session.pick(name)

    def _type(self, text: str) -> None:
        def read() -> None:
            self._typing = None
            self.session.choose("rule", rule=text)

        self._stop_typing()
        self._typing = asyncio.get_running_loop().call_later(TYPING_PAUSE, read)

    def _stop_typing(self) -> None:
        if self._typing:
            self._typing.cancel()
        self._typing = None

    def _slide(
        self, serial: int, name: str, value: float | None = None, low: float = 0, high: float = 0
    ) -> None:
        self._serial = serial
        if value is None:
            self.session.edit(
                "sliders", f"ends of {name}", lambda old: old.ranged(name, float(low), float(high))
            )
        else:
            self.session.move({name: float(value)})

    def _resize(self, n: int | None) -> None:
        self.session.edit("sizes", "n", lambda old: old.resized(n or 0))

    def _choose_source(self, name: str) -> None:
        if name in (GAUSSIAN, UPLOAD):
            self.session.choose("input", data=self.session.upload if name == UPLOAD else None)
        else:
            self.session.use_embedded(name)

    def _upload(self, name: str, content: str | None) -> None:
        self.session.use_upload(name, None if content is None else base64.b64decode(content))

    def _choose_axes(self, _: str) -> None:
        across, up = self.across.value, self.up.value
        chosen = (across, self.session.scene.axes[0] if up == across else up)
        self.session.choose("stability", axes=tuple(name for name in chosen if name != NOTHING))

    async def _use_card(self, name: str, event: Any) -> None:
        try:
            match event.data:
                case {"click": [across, up]}:
                    await self.session.click(name, across, up)
                case {"action": action}:
                    self.actions[action]()
                case {"download": kind}:
                    file, content = await self.session.download(name, kind)
                    self.cards[name].reply(name=file, href=_address(content, "application/octet-stream"))
        except HebbflowError as error:
            self.cards[name].reply(problem=str(error))


def _passage() -> Any:
    return pn.pane.HTML(disable_math=True, **LOOK)


def _content(shown: Picture) -> dict[str, Any]:
    return {
        "picture": _address(shown.png, "image/png") if shown.png else None,
        "clickable": shown.frame is not None,
        "table": shown.table,
        "caption": f"{shown.caption}.",
        "notes": list(map(markup.note, shown.notes)),
        "python": shown.recipe.python(),
        "command": shown.recipe.command(),
    }


def _address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
