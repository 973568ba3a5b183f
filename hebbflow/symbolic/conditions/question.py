"""What `conditions` is asked, checked before any symbolic work starts."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from hebbflow.errors import HebbflowError, suggestion
from hebbflow.symbolic.conditions.result import Conditions
from hebbflow.symbolic.declarations import ETA, eigenvalue, eigenvalue_index
from hebbflow.symbolic.language import read_expression, typed
from hebbflow.symbolic.operations import value_of
from hebbflow.symbolic.rule import Learns, Rule
from hebbflow.symbolic.tree import Expr, Sizes, dimensions, walk

LARGEST_SIZE = 20


@dataclass(frozen=True)
class Question:
    """`fixed` holds the values that were set, by a parameter's name or by an entry such as D[0,0]."""

    rule: Rule
    sizes: Sizes
    form: str
    learns: Learns
    fixed: Mapping[str, Expr]
    eigenvalues: tuple[Fraction | None, ...]
    time_limit: float

    def out_of_time(self, stage: str) -> str:
        return f"the time limit of {self.time_limit:g} s ran out while {stage}"

    def unanswered(self, stage: str) -> Conditions:
        """The result if time runs out at this stage."""
        n, units = dimensions(self.rule.weights.shape, self.sizes)
        return Conditions(
            self.rule.name, n, units, self.form, self.learns.value, reason=self.out_of_time(stage)
        )


def question(
    rule: Rule,
    n: int,
    m: int | None,
    form: str,
    params: Mapping[str, Any],
    learns: str | None,
    seconds: float,
) -> Question:
    if form not in ("dct", "ddt"):
        raise HebbflowError(f"conditions are for the flow or the map: form is dct or ddt, not {form!r}")
    if not isinstance(params, Mapping):
        raise HebbflowError("params maps names to values, as in {'alpha1': 1}")
    sizes = _sizes(rule, n, m)
    fixed, eigenvalues = _settings(rule, sizes, params)
    if form == "dct" and "eta" in fixed:
        raise HebbflowError("the flow has no rate: leave eta out, or use the form ddt")
    if form == "ddt" and "eta" not in fixed and rule.rate is not None and "k" in rule.rate.symbols:
        raise HebbflowError(
            "this rule's rate uses the step k, so its map has no stability: use the form dct, "
            "or set a constant rate (eta=eta keeps it as a symbol)"
        )
    return Question(rule, sizes, form, _learns(rule, learns), fixed, eigenvalues, seconds)


def _learns(rule: Rule, learns: str | None) -> Learns:
    known = [goal.value for goal in Learns]
    if learns is None and rule.learns is None:
        raise HebbflowError(
            f"{rule.name} does not say what it learns: give --learns (learns= in Python), "
            f"one of {', '.join(map(repr, known))}"
        )
    if learns is not None and learns not in known:
        raise HebbflowError(f"a rule cannot learn {learns!r}. {suggestion(str(learns), known)}")
    return Learns(learns or str(rule.learns))


def _sizes(rule: Rule, n: int, m: int | None) -> dict[str, int]:
    for name, size in (("n", n), ("m", 1 if m is None else m)):
        if not isinstance(size, numbers.Integral) or isinstance(size, bool) or not 1 <= size <= LARGEST_SIZE:
            raise HebbflowError(f"{name} is a whole number from 1 to {LARGEST_SIZE}, not {size!r}")
    nodes = walk(*rule.updates.values(), *(entry.symbol for entry in rule.declared.values()))
    if (
        max((size for node in nodes for size in node.shape if isinstance(size, int)), default=1)
        > LARGEST_SIZE
    ):
        raise HebbflowError(f"a size in the rule is past the limit of {LARGEST_SIZE} for a closed form")
    if m not in (None, 1) and "m" not in rule.size_names:
        raise HebbflowError(f"the rule does not use m, the number of units, so m cannot be {m}")
    if rule.weights.shape[0] != "n":
        raise HebbflowError(
            f"{rule.weights} has no side of length n, so it cannot lie along Q's eigenvectors: "
            "declare it as vector(n) or matrix(n, m)"
        )
    sizes = {"n": int(n), "m": int(m or min(2, n))}
    if (units := dimensions(rule.weights.shape, sizes)[1]) > n:
        raise HebbflowError(f"{units} units cannot lie along {n} eigenvectors: m is at most n")
    return sizes


def _settings(
    rule: Rule, sizes: Sizes, params: Mapping[str, Any]
) -> tuple[dict[str, Expr], tuple[Fraction | None, ...]]:
    n = sizes["n"]
    parameters = {entry.name: entry.symbol for entry in rule.parameters}
    entries = [label for entry in rule.parameters for label in entry.kind.labels(entry.name, sizes)]
    settable = list(dict.fromkeys([*parameters, *entries, "eta"]))
    fixed: dict[str, Expr] = {}
    eigenvalues: list[Fraction | None] = [None] * n
    for key, given in params.items():
        name = str(key).replace(" ", "")
        index = eigenvalue_index(name)
        if name in rule.updates:
            raise HebbflowError(f"{name} is a state, and the condition does not depend on its start")
        if name not in settable and (index is None or index >= n):
            known = [*settable, *(f"lambda{i + 1}" for i in range(n))]
            raise HebbflowError(f"{name} is not a parameter or an eigenvalue. {suggestion(name, known)}")
        if name in parameters:
            fixed[name] = rule.value(name, typed(name, given))
            continue
        names = parameters | {"eta": ETA} if name == "eta" else parameters
        value = read_expression(typed(name, given), names, f"the value of {name}", eigenvalue)
        if not value.is_scalar or (index is not None and value_of(value) is None):
            raise HebbflowError(f"{name} can only be set to a number")
        if index is None:
            fixed[name] = value
        else:
            eigenvalues[index] = value_of(value)
    given_values = [value for value in eigenvalues if value is not None]
    if any(upper <= lower for upper, lower in itertools.pairwise([*given_values, Fraction(0)])):
        raise HebbflowError("conditions need lambda1 > lambda2 > ... > 0: for ties or zeros use fixed-points")
    if (rate := value_of(fixed.get("eta", ETA))) is not None and rate <= 0:
        raise HebbflowError("the rate eta must be positive")
    return fixed, tuple(eigenvalues)
