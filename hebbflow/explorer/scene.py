"""All that a visitor has chosen, as plain values, and the edits that the page's controls make to it."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import hebbflow as hf
from hebbflow.errors import HebbflowError
from hebbflow.symbolic.declarations import eigenvalue_index
from hebbflow.symbolic.language.rules import read_rule

RATE = "eta"
MOST_INPUTS = 12
"""Of a Gaussian, each of whose eigenvalues has a slider."""
MOST_CLICKS = 12

Range = tuple[float, float]
Place = tuple[float, ...]


@dataclass(frozen=True)
class Data:
    """Samples: an upload that lies in `folder`, or else data that hebbflow embeds."""

    name: str
    folder: Path | None = None
    columns: str | None = None
    center: bool | None = None
    drop_missing: bool = False

    @property
    def options(self) -> dict[str, Any]:
        """Those of `Samples.read` that are not at their defaults."""
        given = {"columns": self.columns, "center": self.center, "drop_missing": self.drop_missing or None}
        return {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class Setup:
    """The arguments of a `System`. `source` is a Gaussian's spectrum, or data."""

    rule: str
    source: tuple[float, ...] | Data | None
    m: int | None = None
    params: Mapping[str, float | str] = field(default_factory=dict)

    def system(self) -> hf.System:
        return hf.System(
            parsed(self.rule), input_of(self.source) if self.source else None, m=self.m, params=self.params
        )


@dataclass(frozen=True)
class Scene:
    """`outline.settle` fills in what is left open here, and drops what no longer fits the rule."""

    rule: str = "nonlinear-pca"
    """A catalogue name or a rule's text, and never a path."""
    spectrum: tuple[float, ...] = (3.0, 2.0, 1.0)
    data: Data | None = None
    m: int | None = None
    values: Mapping[str, float] = field(default_factory=dict)
    """The parameters, or their entries, that have been moved."""
    ranges: Mapping[str, Range] = field(default_factory=dict)
    """The ends of each slider, which are those of the map too."""
    form: str = "dct"
    eta: float | None = None
    own_rate: bool = True
    """Whether to use the rule's own rate, if it has one."""
    axes: tuple[str, ...] = ()
    """Of the stability map."""
    plane: str | None = None
    limits: tuple[Range, ...] | None = None
    clicks: tuple[Place, ...] = ()
    start: Mapping[str, str] = field(default_factory=dict)
    """The states at the last click."""
    measure: str | None = None

    @property
    def rate(self) -> float | None:
        """The slider's rate, where it is the one in use."""
        is_own = self.own_rate and parsed(self.rule).rate is not None
        return None if self.form == "dct" or is_own else self.eta

    @property
    def judged_form(self) -> str:
        """The form whose fixed points are judged.

        A run on samples never rests, so it is the averaged map's; or the flow's, if the rate changes with k.
        """
        own = parsed(self.rule).rate
        changes = self.own_rate and own is not None and "k" in own.symbols
        return "dct" if self.form == "dct" or changes else "ddt"

    def setup(self) -> Setup:
        rule = parsed(self.rule)
        source = (self.data or self.spectrum) if rule.uses_input or "n" in rule.size_names else None
        m = self.m if "m" in rule.size_names else None
        return Setup(self.rule, source, m, {**stand_ins(rule), **self.values})

    def moved(self, values: Mapping[str, float]) -> Scene:
        """With sliders moved. An eigenvalue pushes its neighbours along, so that its name still fits it."""
        scene = self
        for name, value in values.items():
            if name == RATE:
                scene = replace(scene, eta=value)
            elif (index := eigenvalue_index(name)) is None:
                scene = replace(scene, values={**scene.values, name: value})
            elif scene.data is None:
                above = (max(other, value) for other in scene.spectrum[:index])
                below = (min(other, value) for other in scene.spectrum[index + 1 :])
                scene = replace(scene, spectrum=(*above, value, *below))
        return scene

    def ranged(self, name: str, low: float, high: float) -> Scene:
        if not low < high:
            raise HebbflowError(f"the slider of {name} must run from a lower value to a higher one")
        return replace(self, ranges={**self.ranges, name: (low, high)})

    def resized(self, n: int) -> Scene:
        """With the spectrum n, ..., 2, 1."""
        if not 1 <= n <= MOST_INPUTS:
            raise HebbflowError(f"n is from 1 to {MOST_INPUTS} here: for more inputs, upload data")
        return replace(self, spectrum=tuple(map(float, range(n, 0, -1))))

    def clicked(self, place: Place, start: Mapping[str, str]) -> Scene:
        return replace(self, clicks=(*self.clicks, place)[-MOST_CLICKS:], start=start)


@functools.lru_cache(maxsize=8)
def parsed(rule: str) -> hf.Rule:
    """The rule of this name or text. Unlike `hf.rule`, it never looks for a file."""
    return hf.rule(rule) if rule in hf.catalogue() else read_rule(rule)


def stand_ins(rule: hf.Rule) -> dict[str, str]:
    """A value for each parameter that the rule gives none, for its slider to start from."""
    values = {}
    for entry in rule.parameters:
        if entry.default is None:
            rows, columns = entry.kind.shape
            if entry.kind.name in ("strictly_lower", "hollow_symmetric"):
                values[entry.name] = "0"
            else:
                values[entry.name] = f"eye({rows})" if rows == columns != 1 else "1"
    return values


def input_of(source: tuple[float, ...] | Data) -> hf.Gaussian | hf.Samples:
    return _samples(source) if isinstance(source, Data) else hf.Gaussian(source)


@functools.lru_cache(maxsize=1)
def _samples(data: Data) -> hf.Samples:
    if data.folder is None:
        return hf.Samples.read(data.name, **data.options)
    try:
        return hf.Samples.read(data.folder / data.name, **data.options)
    except HebbflowError as error:  # the visitor knows the file by its name alone
        raise HebbflowError(str(error).replace(f"{data.folder}{os.sep}", "")) from None
