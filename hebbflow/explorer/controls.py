"""The boxes beside the views. Each sends the session edits, and `show` copies the settled scene back."""

from __future__ import annotations

import asyncio
import base64
import dataclasses
from typing import Any

import hebbflow as hf
from hebbflow.dynamics.tables.embedded import EMBEDDED
from hebbflow.explorer import markup
from hebbflow.explorer.components import Passage, Sliders, Upload, Widgets, column, row
from hebbflow.explorer.scene import Scene, parsed
from hebbflow.explorer.session import UPLOAD_LIMIT, Session

TYPING_PAUSE = 0.25
"""Seconds after a key before the rule is read, so that a word half typed is no error."""

OWN, GAUSSIAN, UPLOAD = "your own", "Gaussian", "your file"
FORMS = {"Flow (DCT)": "dct", "Map (DDT)": "ddt", "Samples (SDT)": "sdt"}


class RuleBox:
    def __init__(self, session: Session, widgets: Widgets) -> None:
        self._session = session
        self._typing: asyncio.TimerHandle | None = None
        self._picker = widgets.add("Select", "Rule", self._pick)
        self._text = widgets.add(
            "TextAreaInput",
            "Its text, which you can edit",
            self._type,
            on="value_input",
            value=session.outline.rule.text,
            rows=8,
            max_length=2**20,  # past the language's own limit, so that no rule is cut short unseen
        )
        self._error = Passage()
        self.layout = column(self._picker, self._text, self._error)

    def show(self) -> None:
        rule, problem = self._session.scene.rule, self._session.problems.get("rule", "")
        self._error.put(markup.error(problem))
        own = [] if rule in hf.catalogue() and not problem else [OWN]
        self._picker.param.update(options=hf.catalogue() + own, value=OWN if own else rule)

    def _pick(self, name: str) -> None:
        if name in hf.catalogue():
            self._text.value = self._text.value_input = parsed(name).text
            self._forget_typing()
            self._session.pick(name)

    def _type(self, text: str) -> None:
        self._forget_typing()
        self._typing = asyncio.get_running_loop().call_later(
            TYPING_PAUSE, lambda: self._session.choose("rule", rule=text)
        )

    def _forget_typing(self) -> None:
        if self._typing:
            self._typing.cancel()


class SliderBox:
    def __init__(self, session: Session, widgets: Widgets) -> None:
        self._session, self._serial = session, 0
        self._form = widgets.add(
            "RadioButtonGroup", "Form", lambda form: session.choose("sliders", form=form), options=FORMS
        )
        self._own_rate = widgets.add(
            "Checkbox", "Use the rule's own rate", lambda own: session.choose("sliders", own_rate=own)
        )
        self._sliders = Sliders(self._slide)
        self._invitation, self._error = Passage(), Passage()
        self.layout = column(self._form, self._sliders, self._own_rate, self._error, self._invitation)

    def show(self) -> None:
        outline, scene = self._session.outline, self._session.scene
        self._form.value = scene.form
        self._sliders.state = {"sliders": [*map(dataclasses.asdict, outline.sliders)], "serial": self._serial}
        self._own_rate.param.update(
            value=scene.own_rate, visible=outline.rule.has_rate and scene.form != "dct"
        )
        self._error.put(markup.error(self._session.problems.get("sliders", "")))
        self._invitation.put(markup.INVITATION if (scene.rule, scene.data) == (Scene.rule, None) else "")

    async def _slide(self, event: Any) -> None:
        self._serial = event.data["serial"]
        match event.data:
            case {"name": str(name), "value": value}:
                self._session.move({name: float(value)})
            case {"name": str(name), "low": low, "high": high}:
                ends = float(low), float(high)
                self._session.edit("sliders", f"ends of {name}", lambda scene: scene.ranged(name, *ends))


class InputBox:
    def __init__(self, session: Session, widgets: Widgets) -> None:
        self._session, read = session, session.read_with
        self._source = widgets.add("Select", "Input", self._choose)
        self._n = widgets.add("IntInput", "Inputs n", self._resize, start=1)
        self._m = widgets.add("IntInput", "Units m", lambda m: session.choose("sizes", m=m), start=1)
        self._file = Upload(self._upload, limit=UPLOAD_LIMIT)
        self._columns = widgets.add(
            "TextInput",
            "Columns",
            lambda text: read(columns=text.strip() or None),
            placeholder="all, or such as x,y or 0-3",
        )
        self._center = widgets.add("Checkbox", "Centre the data", lambda center: read(center=center))
        self._drop = widgets.add("Checkbox", "Drop incomplete rows", lambda drop: read(drop_missing=drop))
        self._reading = column(self._columns, row(self._center, self._drop))
        self._error, self._notes = Passage(), Passage()
        self.layout = column(
            row(self._source, self._n, self._m), self._file, self._error, self._reading, self._notes
        )

    def show(self) -> None:
        session, outline, data = self._session, self._session.outline, self._session.scene.data
        has_input = outline.rule.has_input
        self._source.param.update(
            options=[GAUSSIAN, *EMBEDDED, *([UPLOAD] if session.upload else [])],
            value=GAUSSIAN if data is None else UPLOAD if data.folder else data.name,
            disabled=not has_input,
        )
        self._n.param.update(value=outline.n, disabled=data is not None or not has_input)
        # A rule that was refused may need another m.
        self._m.param.update(
            value=outline.m, disabled=not (outline.rule.has_units or "rule" in session.problems)
        )
        self._file.visible, self._reading.visible = has_input, has_input and session.reading is not None
        if read := session.reading:
            self._columns.value, self._drop.value = read.columns or "", read.drop_missing
            self._center.value = outline.centred if read.center is None else read.center
        self._error.put(
            "".join(markup.error(session.problems.get(group, "")) for group in ("sizes", "input"))
        )
        self._notes.put(markup.notes(outline.notes))

    def _choose(self, name: str) -> None:
        if name in (GAUSSIAN, UPLOAD):
            self._session.choose("input", data=self._session.upload if name == UPLOAD else None)
        else:
            self._session.use_embedded(name)

    def _resize(self, n: int | None) -> None:
        self._session.edit("sizes", "n", lambda scene: scene.resized(n or 0))

    async def _upload(self, event: Any) -> None:
        name, content = event.data["name"], event.data["content"]
        self._session.use_upload(name, None if content is None else base64.b64decode(content))
