"""Each view as one call of the public API, which can be made, or written out as Python or as a command."""

from __future__ import annotations

import functools
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

import hebbflow as hf
from hebbflow.errors import HebbflowError
from hebbflow.explorer.outline import Outline
from hebbflow.explorer.scene import RATE, Data, Scene, Setup
from hebbflow.results import Result

CELLS = 64
"""Along each axis of the stability map, for up to `SMALL` coordinates. A larger system's has fewer."""
SMALL = 12


class Axis(NamedTuple):
    """The arguments of `np.linspace`."""

    low: float
    high: float
    cells: int

    def __repr__(self) -> str:
        return f"np.linspace{tuple(self)}"


@dataclass(frozen=True)
class Call:
    """A method of a system and its keywords; or `hf.sweep`, if there is something to vary."""

    setup: Setup
    method: str
    keywords: Mapping[str, Any]
    vary: Mapping[str, Axis] = field(default_factory=dict)

    @property
    def essence(self) -> object:
        """What the result depends on: not the present value of an eigenvalue that is varied."""
        source = self.setup.source
        held: object = source
        if isinstance(source, tuple):
            held = [None if f"lambda{i + 1}" in self.vary else value for i, value in enumerate(source)]
        return replace(self, setup=replace(self.setup, source=None)), held, list(self.vary)

    def result(self) -> Result:
        system = self.setup.system()
        grid = {name: np.linspace(*axis) for name, axis in self.vary.items()}
        method = functools.partial(hf.sweep, system, grid) if grid else getattr(system, self.method)
        result: Result = method(**self.keywords)
        return result


@dataclass(frozen=True)
class Recipe:
    name: str
    call: Call
    words: tuple[str, ...]
    """The subcommand, and the options that say what the keywords and `drawing` do."""
    drawing: Mapping[str, Any] = field(default_factory=dict)
    """The figure's options."""

    def python(self) -> str:
        call, setup = self.call, self.call.setup
        lines = "".join(f"    {line!r}\n" for line in setup.rule.splitlines(keepends=True))
        rule = repr(setup.rule) if lines.count("\n") == 1 else f"(\n{lines})"
        sizes = _given(m=setup.m, params=dict(setup.params) or None)
        function, leading = ("hf.sweep", ["system", "vary"]) if call.vary else (f"system.{call.method}", [])
        script = [
            *(["import numpy as np", ""] if call.vary else []),
            "import hebbflow as hf",
            "from hebbflow import figures",
            "",
            f"rule = {rule}",
            f"system = {_written('hf.System', ['rule', *_source_python(setup)], sizes)}",
            *([f"vary = {dict(call.vary)}"] if call.vary else []),
            f"result = {_written(function, leading, call.keywords)}",
            "print(result)",
            f"figures.save({_written('figures.figure', ['result'], self.drawing)}, '{self.name}.png')",
        ]
        return "\n".join(script) + "\n"

    def command(self) -> str:
        setup, (subcommand, *options) = self.call.setup, self.words
        settings = {name: value for name, value in setup.params.items() if name not in self.call.vary}
        words = ["hebbflow", subcommand, setup.rule, *_source_words(setup), *_options(m=setup.m)]
        words += [*_assignments("--set", settings), *options, "--plot", f"{self.name}.png"]
        return shlex.join(words) + "\n"


def portrait(outline: Outline) -> Recipe:
    scene = outline.scene
    shared = _given(plane=scene.plane, form=scene.form, eta=scene.rate)
    keywords = shared | _given(limits=scene.limits, starts=list(scene.clicks) or None)
    limits = scene.limits and ",".join(f"{low}:{high}" for low, high in scene.limits)
    starts = _repeated("--start", (",".join(map(str, place)) for place in scene.clicks))
    words = ("portrait", *_options(**shared, limits=limits), *starts)
    return Recipe("portrait", Call(scene.setup(), "portrait", keywords), words)


def stability(outline: Outline) -> Recipe:
    scene = outline.scene
    if not scene.axes:
        raise HebbflowError("the rule has no parameter and no input, so its flow has nothing to vary")
    cells = min(CELLS, max(8, CELLS * SMALL // outline.coordinates))
    vary = {name: Axis(*scene.ranges[name], cells) for name in scene.axes}
    keywords = _judged(replace(scene, eta=None) if RATE in vary else scene)
    # With the varied values left out, moving them only moves the mark.
    held = replace(scene, values={name: value for name, value in scene.values.items() if name not in vary})
    ranges = _assignments("--vary", {name: ":".join(map(str, axis)) for name, axis in vary.items()})
    mark = {name: outline.variables[name] for name in vary}
    words = ("sweep", *ranges, *_options(**keywords), *_assignments("--mark", mark))
    return Recipe("stability", Call(_started(held), "sweep", keywords, vary), words, {"mark": mark})


def convergence(outline: Outline) -> Recipe:
    scene = outline.scene
    keywords, drawing = _given(eta=scene.rate), _given(measure=scene.measure)
    words = ("run", *_options(form=scene.form, **keywords, **drawing))
    return Recipe("convergence", Call(_started(scene), scene.form, keywords), words, drawing)


def fixed_points(outline: Outline) -> Recipe:
    keywords = _judged(outline.scene)
    call = Call(outline.scene.setup(), "fixed_points", keywords)
    return Recipe("fixed-points", call, ("fixed-points", *_options(**keywords)))


VIEWS: dict[str, Callable[[Outline], Recipe]] = {
    "portrait": portrait,
    "stability": stability,
    "convergence": convergence,
    "fixed-points": fixed_points,
}


def verdict_question(scene: Scene) -> tuple[Setup, str, str, float | None]:
    """The arguments of `verdict.find`."""
    return _started(scene), scene.form, scene.judged_form, scene.rate


def _started(scene: Scene) -> Setup:
    """The setup, starting from the last click."""
    setup = scene.setup()
    return replace(setup, params={**setup.params, **scene.start})


def _judged(scene: Scene) -> dict[str, Any]:
    return _given(form=scene.judged_form, eta=scene.rate)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _written(function: str, leading: Iterable[str], keywords: Mapping[str, Any]) -> str:
    return f"{function}({', '.join([*leading, *(f'{name}={value!r}' for name, value in keywords.items())])})"


def _options(**values: Any) -> list[str]:
    words = []
    for name, value in _given(**values).items():
        flag = f"{'no-' * (value is False)}{name.replace('_', '-')}"
        words += (
            [f"--{flag}"] if isinstance(value, bool) else [f"{'-' * min(len(name), 2)}{flag}", str(value)]
        )
    return words


def _repeated(option: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def _assignments(option: str, values: Mapping[str, Any]) -> list[str]:
    return _repeated(option, (f"{name}={value}" for name, value in values.items()))


def _location(data: Data) -> str:
    """An upload is looked for in the working folder, even if it is called iris."""
    return data.name if data.folder is None else f"./{data.name}"


def _source_python(setup: Setup) -> list[str]:
    if isinstance(setup.source, Data):
        return [_written("hf.Samples.read", [repr(_location(setup.source))], setup.source.options)]
    return [f"hf.Gaussian({list(setup.source)})"] if setup.source else []


def _source_words(setup: Setup) -> list[str]:
    if isinstance(setup.source, Data):
        return _options(data=_location(setup.source), **setup.source.options)
    return _options(spectrum=setup.source and ",".join(map(str, setup.source)))
