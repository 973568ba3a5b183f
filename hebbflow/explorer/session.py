"""One visitor's page, without its widgets: edits come in, and the outline and the views follow."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from hebbflow.dynamics.tables.embedded import EMBEDDED
from hebbflow.errors import HebbflowError, suggestion
from hebbflow.explorer import pictures, recipes, verdict
from hebbflow.explorer.outline import Outline, settle
from hebbflow.explorer.scene import Data, Scene
from hebbflow.explorer.views import View
from hebbflow.explorer.workers import Worker

Edit = Callable[[Scene], Scene]

UPLOAD_LIMIT = 50 * 2**20
LEADS = {
    "portrait": ("verdict", 0.05),
    "stability": ("verdict", 0.05),
    "convergence": ("stability", 0.3),
    "fixed-points": ("portrait", 0.3),
}
"""The view that each waits for, and the most seconds. Those at the top of the page are answered first."""
FIGURE_KINDS = ("png", "pdf", "svg")


class Session:
    """`changed` is called whenever there is something new to show.

    An edit that fails leaves the scene as it was, and its message in `problems`, under its control's group.
    """

    def __init__(self, outline: Outline, changed: Callable[[], None] = lambda: None) -> None:
        self.outline = outline
        self.problems: dict[str, str] = {}
        self.upload: Data | None = None
        self.verdict = View(verdict.find, changed)
        self.views: dict[str, View[pictures.Picture]] = {}
        for name, (leader, lead) in LEADS.items():
            self.views[name] = View(pictures.picture, changed, self.views.get(leader, self.verdict), lead)
        """The last file that was sent, even if it could not be read."""
        self.edits_made = 0
        self._all_views: list[View[Any]] = [self.verdict, *self.views.values()]
        self._changed = changed
        self._edits: dict[tuple[str, str], Edit] = {}
        self._refused_rule: Edit | None = None
        self._refused_data: Data | None = None
        self._in_hand: tuple[str, str] | None = None
        self._editing: asyncio.Task[None] | None = None
        self._worker = Worker()
        self._uploads: tempfile.TemporaryDirectory[str] | None = None

    @property
    def scene(self) -> Scene:
        return self.outline.scene

    @property
    def is_editing(self) -> bool:
        return self._editing is not None

    @property
    def reading(self) -> Data | None:
        """What the options for reading apply to: data that were just refused, or else those in use."""
        return (self._refused_data if "input" in self.problems else None) or self.scene.data

    def refresh(self) -> None:
        """Put the scene's question to each view. Those whose question is the same do nothing."""
        self.verdict.ask(*recipes.verdict_question(self.scene))
        for name, view in self.views.items():
            try:
                view.ask(recipes.VIEWS[name](self.outline))
            except HebbflowError as error:
                view.refuse(str(error))

    def edit(self, group: str, control: str, edit: Edit) -> None:
        """Queue an edit, in place of any from the same control that is still waiting."""
        self._edits.pop((group, control), None)
        self._edits[group, control] = edit
        if self._editing is None:
            self._editing = asyncio.create_task(self._apply_edits())
            self._changed()
        elif self._in_hand == (group, control):
            self._worker.hurry()

    def choose(self, group: str, **fields: Any) -> None:
        self.edit(group, ",".join(fields), functools.partial(replace, **fields))

    def pick(self, rule: str) -> None:
        """Start afresh with a rule, on the same input."""
        self.edit("rule", "rule", lambda old: Scene(rule, old.spectrum, old.data, old.m, form=old.form))

    def move(self, values: Mapping[str, float]) -> None:
        self.edit("sliders", ",".join(values), lambda scene: scene.moved(values))

    def use_embedded(self, name: str) -> None:
        def edit(scene: Scene) -> Scene:
            if name not in EMBEDDED:
                raise HebbflowError(f"there are no data called {name!r:.40}. {suggestion(name, EMBEDDED)}")
            return replace(scene, data=Data(name))

        self.edit("input", "data", edit)

    def use_upload(self, name: str, content: bytes | None) -> None:
        """`content` is None for a file that was too large to send."""

        def edit(scene: Scene) -> Scene:
            self.upload = self._stored(name, content)
            return replace(scene, data=self.upload)

        self.edit("input", "data", edit)

    def read_with(self, **options: Any) -> None:
        def edit(scene: Scene) -> Scene:
            data = self.reading and replace(self.reading, **options)
            self.upload = data if data and data.folder else self.upload
            return replace(scene, data=data)

        self.edit("input", ",".join(options), edit)

    def zoom(self, factor: float) -> None:
        shown = self.views["portrait"].answer
        if shown and shown.frame and not shown.frame.is_sphere:
            window = self.scene.limits or shown.frame.limits
            halves = [((low + high) / 2, factor * (high - low) / 2) for low, high in window]
            self.choose("portrait", limits=tuple((middle - half, middle + half) for middle, half in halves))

    async def click(self, name: str, across: float, up: float) -> None:
        """A click, in fractions of the picture, starts a path in the portrait, and moves the map's point."""
        view = self.views[name]
        shown = view.answer
        if not (shown and shown.frame and (place := shown.frame.place(across, up))):
            return
        call = shown.recipe.call
        if call.vary:
            self.move(dict(zip(call.vary, place, strict=True)))
            return
        start = await view.worker.call(pictures.start_at, call, place, firm=True)

        def edit(scene: Scene) -> Scene:
            is_same = replace(scene.setup(), params={}) == replace(call.setup, params={})
            return (
                scene.clicked(place, start)
                if is_same and scene.plane == call.keywords.get("plane")
                else scene
            )

        self.edit("portrait", str(place), edit)

    async def download(self, name: str, kind: str) -> tuple[str, bytes]:
        """The name and content of a file for the view as it is shown: a figure, "py" or "sh"."""
        view = self.views[name]
        if view.answer is None or kind not in (*FIGURE_KINDS, "py", "sh"):
            raise HebbflowError("there is no such file to download")
        recipe = view.answer.recipe
        if kind in FIGURE_KINDS:
            return f"{name}.{kind}", await view.worker.call(pictures.figure_file, recipe, kind, firm=True)
        return f"{name}.{kind}", (recipe.python() if kind == "py" else recipe.command()).encode()

    async def idle(self) -> None:
        """Wait until every edit is made and every view has answered."""
        while tasks := [
            t for t in (self._editing, *(view.task for view in self._all_views)) if t and not t.done()
        ]:
            await asyncio.gather(*tasks, return_exceptions=True)

    def close(self) -> None:
        if self._editing:
            self._editing.cancel()
        self._worker.stop()
        for view in self._all_views:
            view.close()
        if self._uploads:
            self._uploads.cleanup()

    async def _apply_edits(self) -> None:
        while self._edits:
            group, _ = self._in_hand = next(iter(self._edits))
            with contextlib.suppress(TimeoutError):  # a later edit has taken its place
                await self._apply(group, self._edits.pop(self._in_hand))
            if group == "sizes" and self._refused_rule:  # it may have been written for these
                self._edits.setdefault(("rule", "rule"), self._refused_rule)
            if not self._edits:
                self._editing = None
            self._changed()

    async def _apply(self, group: str, edit: Edit) -> None:
        wanted = self.scene
        try:
            wanted = edit(wanted)
            self.outline = await self._worker.call(settle, wanted, self.scene)
        except HebbflowError as error:
            self.problems[group] = str(error)
        else:
            # The text of a refused rule is still in its box, and other controls have gone back.
            self.problems = {name: words for name, words in self.problems.items() if name == "rule" != group}
            self.refresh()
        self.edits_made += 1
        if group == "input":
            self._refused_data = wanted.data if wanted.data != self.scene.data else None
        if group == "rule":
            self._refused_rule = edit if group in self.problems else None

    def _stored(self, name: str, content: bytes | None) -> Data:
        """The upload, in a folder of its own. Only the last part of its name is used."""
        if content is None or len(content) > UPLOAD_LIMIT:
            raise HebbflowError(f"an upload is at most {UPLOAD_LIMIT // 2**20} MB: use --data on a command")
        name = PureWindowsPath(name).name
        self._uploads = self._uploads or tempfile.TemporaryDirectory(prefix="hebbflow-")
        folder = Path(tempfile.mkdtemp(dir=self._uploads.name))
        try:
            (folder / name).write_bytes(content)
        except (OSError, ValueError):
            raise HebbflowError(f"cannot keep a file called {name!r:.80}: rename it") from None
        return Data(name, folder)
