"""What Panel's own widgets do not do: sliders with ends to edit, clicks on a picture, a bounded upload."""

from __future__ import annotations

from importlib import resources

import param
from panel.custom import JSComponent


def static(name: str) -> str:
    return (resources.files(__package__) / "static" / name).read_text(encoding="utf-8")


class Sliders(JSComponent):
    """It sends {serial, name, value} for a move, and {serial, name, low, high} for new ends."""

    state = param.Dict()
    """{sliders, serial}. The serial is the last one answered, so that no old answer pulls a knob back."""

    _esm = static("sliders.js")


class Card(JSComponent):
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


class Upload(JSComponent):
    """It sends {name, content}, in base64. The content is None past `limit` bytes."""

    limit = param.Integer()

    _esm = static("upload.js")
