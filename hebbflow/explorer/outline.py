"""A scene made whole, with what the controls show of it: the equations, the sizes and the sliders."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import hebbflow as hf
from hebbflow.errors import HebbflowError
from hebbflow.explorer.scene import MOST_INPUTS, RATE, Range, Scene, input_of, parsed, stand_ins
from hebbflow.figures.typeset import mathml
from hebbflow.results import show
from hebbflow.symbolic import printing

MOST_ENTRIES = 64
"""Of one parameter, past which it has no sliders."""
REACH = 4
"""A parameter's slider first runs to this many times its value."""


@dataclass(frozen=True)
class Slider:
    name: str
    symbol: str  # MathML
    value: float
    low: float
    high: float
    unused: str
    """Why it has no effect now, if so."""


@dataclass(frozen=True)
class Outline:
    scene: Scene
    rule: RuleOutline
    n: int
    m: int
    coordinates: int
    centred: bool
    sliders: tuple[Slider, ...]
    variables: Mapping[str, float]
    """What the stability map may vary, and its present value."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class RuleOutline:
    text: str
    written: str  # MathML
    averaged: str  # MathML
    averaged_for: str
    has_input: bool
    has_units: bool
    has_rate: bool


def opening(rule: str | None) -> Outline:
    """The first scene, for the command's argument. That may be a path, unlike any text from the page."""
    if rule is None:
        return settle(Scene())
    return settle(Scene(rule if rule in hf.catalogue() else hf.rule(rule).text))


def settle(scene: Scene, previous: Scene | None = None) -> Outline:
    """The outline of a scene that an edit made from `previous`. It raises if there is no such system."""
    scene = _carried_over(scene, previous or scene)
    system = scene.setup().system()
    parameters = _parameters(system)
    eigenvalues = {f"lambda{i + 1}": float(value) for i, value in enumerate(system.eigenvalues[:MOST_INPUTS])}
    if not system.rule.uses_input:
        eigenvalues = {}

    ranges = {name: _span(value) for name, value in parameters.items()}
    ranges |= {name: (0.0, _rounded(2 * eigenvalues["lambda1"])) for name in eigenvalues}
    if scene.eta is None or RATE not in scene.ranges:
        eta, ranges[RATE] = _first_rate(system, scene.form)
        scene = replace(scene, eta=scene.eta or eta)
    if not scene.eta or scene.eta < 0:
        raise HebbflowError("the rate eta must be above 0")
    values = {**parameters, **eigenvalues, RATE: scene.eta}
    ranges = {name: _holding({**ranges, **scene.ranges}[name], value) for name, value in values.items()}

    variables = {name: value for name, value in values.items() if name != RATE or scene.rate}
    if not scene.axes or not variables.keys() >= set(scene.axes):
        others = [name for name in variables if name != RATE]
        scene = replace(scene, axes=(*others[:1], RATE) if scene.rate else tuple(others[:2]))
    unused = "The flow has no rate" if scene.form == "dct" else "The rule's own rate is in use"
    sliders = tuple(
        Slider(name, _symbol(system, name), value, *ranges[name], "" if name in variables else unused)
        for name, value in values.items()
        if scene.data is None or name not in eigenvalues
    )
    return Outline(
        replace(scene, ranges=ranges),
        _rule_outline(scene.rule, gaussian=scene.data is None),
        system.n,
        system.m,
        system.layout.size,
        getattr(system.source, "centred", True),
        sliders,
        variables,
        _notes(system),
    )


def _carried_over(scene: Scene, previous: Scene) -> Scene:
    """The scene without the choices that were made for another rule, other sizes or another input."""
    if scene.form != previous.form:
        scene = replace(scene, eta=None, axes=(), ranges=_without(scene.ranges, RATE))
    frame = ("rule", "data", "m")
    is_resized = len(scene.spectrum) != len(previous.spectrum)
    is_new_input = is_resized or scene.data != previous.data
    if not is_resized and all(getattr(scene, name) == getattr(previous, name) for name in frame):
        return scene

    rule, old = parsed(scene.rule), replace(previous, values={}).setup().system()
    if scene.m and scene.m == previous.m and rule.learns:
        scene = replace(scene, m=min(scene.m, input_of(scene.data or scene.spectrum).n))
    new = replace(scene, values={}).setup().system()
    before = _parameters(old)
    kept = {name for name, value in _parameters(new).items() if before.get(name) == value}
    if not is_new_input:
        kept |= scene.ranges.keys() - before.keys()
    scene = replace(
        scene,
        values={name: value for name, value in scene.values.items() if name in kept},
        ranges={name: ends for name, ends in scene.ranges.items() if name in kept},
        eta=None if is_new_input else scene.eta,
        axes=scene.axes if before.keys() == _parameters(new).keys() else (),
    )
    if is_new_input or new.layout.labels != old.layout.labels:
        scene = replace(scene, plane=None, limits=None, clicks=(), start={}, measure=None)
    return scene


def _without(ranges: Mapping[str, Range], name: str) -> dict[str, Range]:
    return {other: ends for other, ends in ranges.items() if other != name}


def _parameters(system: hf.System) -> dict[str, float]:
    """Each free entry of each parameter, by the name that sets it."""
    values: dict[str, float] = {}
    for entry in system.rule.parameters:
        entries = system.params[entry.name][entry.kind.free_entries(system.sizes)]
        if len(entries) <= MOST_ENTRIES:
            values |= zip(entry.kind.labels(entry.name, system.sizes), entries.tolist(), strict=True)
    return values


def _first_rate(system: hf.System, form: str) -> tuple[float, Range]:
    """The rate that a run would choose, on a slider that reaches past the map's loss of stability."""
    eta, largest = None, None
    if form != "dct":
        try:
            eta = getattr(system, form)(steps=1).rate.value
            largest = system.rate_limits().largest if form == "ddt" else None
        except HebbflowError:  # the views say why
            pass
    eta = float(f"{eta or (largest or 0.4) / 4:.2g}")
    high = _rounded(max(2 * (largest or 0), REACH * eta))
    return eta, (_rounded(high / 200), high)


def _span(value: float) -> Range:
    high = _rounded(REACH * abs(value)) if value else 1.0
    return 0.0 if value > 0 else -high, high


def _holding(ends: Range, value: float) -> Range:
    """The range, widened if the value lies outside it."""
    low, high = ends
    if value < low:
        low = _rounded(2 * value) if value < 0 else value
    if value > high:
        high = _rounded(2 * value) if value > 0 else value
    return low, high


def _rounded(value: float) -> float:
    """To one digit."""
    if not math.isfinite(value):
        raise HebbflowError("that value is too large for a slider")
    return float(f"{value:.1g}")


def _symbol(system: hf.System, name: str) -> str:
    return _inline(r"\eta" if name == RATE else printing.latex(system.expression(name)))


_inline = functools.lru_cache(maxsize=512)(functools.partial(mathml, block=False))


@functools.lru_cache(maxsize=8)
def _rule_outline(text: str, gaussian: bool) -> RuleOutline:
    rule = parsed(text)
    averaged = (rule.averaged_gaussian if gaussian else rule.averaged).latex()
    return RuleOutline(
        rule.text,
        mathml(rule.latex()),
        mathml(averaged),
        "On average" if averaged == rule.averaged.latex() else "On average, for Gaussian input",
        has_input=rule.uses_input or "n" in rule.size_names,
        has_units="m" in rule.size_names,
        has_rate=rule.rate is not None,
    )


def _notes(system: hf.System) -> tuple[str, ...]:
    notes = list(system.notes)
    if isinstance(system.source, hf.Samples):
        notes.append(f"Q's eigenvalues are {show(system.eigenvalues, 6)}")
    for name, value in stand_ins(system.rule).items():
        notes.append(f"the rule gives {name} no value, so it starts at {value}")
    for entry in system.rule.parameters:
        if (count := len(entry.kind.labels(entry.name, system.sizes))) > MOST_ENTRIES:
            notes.append(f"{entry.name} has {count} entries, too many for sliders: set it in the rule's text")
    return tuple(notes)
