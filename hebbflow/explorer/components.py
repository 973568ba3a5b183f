"""The page's building blocks: Panel's own in one look, and three that Panel lacks."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from importlib import resources
from typing import Any

import panel as pn
import param
from panel.custom import JSComponent

from hebbflow.figures import typeset


def static(name: str) -> str:
    return (resources.files("hebbflow.explorer") / "static" / name).read_text(encoding="utf-8")


_LOOK: dict[str, Any] = {
    "sizing_mode": "stretch_width",
    "margin": 0,
    "min_width": 0,
    "stylesheets": [static("parts.css") + typeset.STYLE],
}


def on_loop(act: Callable[..., None], *arguments: Any) -> Callable[[], Coroutine[Any, Any, None]]:
    """Bokeh may call a plain callback in another thread. A coroutine runs on the session's event loop."""

    async def callback() -> None:
        act(*arguments)

    return callback


def row(*items: Any) -> pn.Row:
    return pn.Row(*items, styles={"gap": "8px"}, **_LOOK)


def column(*items: Any) -> pn.Column:
    return pn.Column(*items, styles={"gap": "8px"}, **_LOOK)


class Passage(pn.pane.HTML):
    def __init__(self) -> None:
        super().__init__(disable_math=True, visible=False, **_LOOK)

    def put(self, html: str) -> None:
        self.param.update(object=html, visible=bool(html))


class Widgets:
    """Makes widgets that act on the visitor's changes, and not on those made `quietly`."""

    def __init__(self) -> None:
        self._quiet_thread: int | None = None

    def add(self, kind: str, label: str, act: Callable[[Any], None], on: str = "value", **params: Any) -> Any:
        widget = getattr(pn.widgets, kind)(label=label, **params, **_LOOK)

        def changed(event: Any) -> None:
            if self._quiet_thread != threading.get_ident():
                pn.state.execute(on_loop(act, event.new))

        widget.param.watch(changed, on)
        return widget

    @contextlib.contextmanager
    def quietly(self) -> Iterator[None]:
        self._quiet_thread = threading.get_ident()
        try:
            yield
        finally:
            self._quiet_thread = None


class _Scripted(JSComponent):
    """`act` is given an event for each message from the script, with the message as its `data`."""

    def __init__(self, act: Callable[[Any], Awaitable[None]], **params: Any) -> None:
        super().__init__(**params, **_LOOK)
        self.on_msg(act)


class Sliders(_Scripted):
    """It sends {serial, name, value} for a move, and {serial, name, low, high} for new ends."""

    state = param.Dict()
    """{sliders, serial}. The serial is the last one answered, so that no old answer pulls a knob back."""

    _esm = static("sliders.js")


class Card(_Scripted):
    """A view. It sends {click: [across, up]}, {action} or {download}."""

    title = param.String()
    hint = param.String()
    actions = param.List()
    busy = param.Boolean()
    content = param.Dict()

    _esm = static("card.js")

    def reply(self, **message: str) -> None:
        """Send {name, href} of a file to save, or the {problem} with a request."""
        self._send_msg(message)


class Upload(_Scripted):
    """It sends {name, content}, in base64. The content is None past `limit` bytes."""

    limit = param.Integer()

    _esm = static("upload.js")
