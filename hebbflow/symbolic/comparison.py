"""How two rules' averages are related: the same, the same up to a positive rate a column, or different."""

from __future__ import annotations

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hebbflow.errors import HebbflowError, suggestion
from hebbflow.results import Result, Summary
from hebbflow.symbolic import operations as op
from hebbflow.symbolic import printing
from hebbflow.symbolic.averaging import average
from hebbflow.symbolic.catalogue import RuleLike, rule
from hebbflow.symbolic.deadline import Clock
from hebbflow.symbolic.declarations import Declaration, eigenvalue
from hebbflow.symbolic.language import read_expression, typed
from hebbflow.symbolic.proof.decision import TIME_LIMIT, expired, seed_from
from hebbflow.symbolic.proof.fields import Match, Relation, relate
from hebbflow.symbolic.proof.verdicts import Counterexample, Verdict, matrix_text, sizes_text
from hebbflow.symbolic.rule import Rule
from hebbflow.symbolic.tree import Expr, contains, describe, substitute

__all__ = ["Comparison", "Relation", "compare"]

_ALIASES = {op.symbol("lambda_max"): op.symbol("lambda1")}
_MEANINGS = {
    Relation.SAME: "the averages are the same field",
    Relation.RESCALED: "the first is the second times a positive rate for each column",
    Relation.DIFFERENT: "no positive rates for the columns make the averages equal",
    Relation.UNDECIDED: "neither a proof nor a counterexample was found",
}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """Two rules compared state by state, in the first rule's names."""

    first: str
    second: str
    relation: Relation
    matches: Mapping[str, Match] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def rates(self) -> dict[str, str] | None:
        """For each state, the scalar or diagonal R in first == second @ R."""
        if self.relation not in (Relation.SAME, Relation.RESCALED):
            return None
        return {state: printing.text(match.rate) for state, match in self.matches.items()}

    @property
    def remainder(self) -> dict[str, str] | None:
        """For each state, first - second, if no rates relate them."""
        if self.rates or not self.matches:
            return None
        return {state: _text(match.remainder) for state, match in self.matches.items()}

    @property
    def counterexample(self) -> Counterexample | None:
        """An instance on which the two averages of one state show that they are different."""
        found = (match.decision.counterexample for match in self.matches.values())
        return next(filter(None, found), None)

    def summary(self) -> Summary:
        facts = {"relation": f"{self.relation}: {_MEANINGS[self.relation]}"}
        for state, match in self.matches.items():
            facts |= {f"first d{state}": _text(match.first), f"second d{state}": _text(match.second)}
        facts |= {f"rate of {state}": rate for state, rate in (self.rates or {}).items()}
        facts |= {f"remainder in d{state}": rest for state, rest in (self.remainder or {}).items()}
        if found := self.counterexample:
            facts |= {"for instance at": found.given()}
            facts |= {"the first is": matrix_text(found.lhs), "the second is": matrix_text(found.rhs)}
        return Summary(f"{self.first} against {self.second}", facts, notes=self.notes)

    def latex(self) -> str:
        """Both averages and what relates them, for math mode."""
        lines = []
        for state, match in self.matches.items():
            f, g = (f"{letter}_{{{op.latex_name(state)}}}" for letter in "FG")
            lines += [(f, printing.latex(match.first)), (g, printing.latex(match.second))]
            rate = printing.latex(match.rate)
            rate = rf"\left({rate}\right)" if isinstance(match.rate.op, op.Add) else rate
            if not self.rates:
                lines.append((f"{f} - {g}", printing.latex(match.remainder)))
            elif match.rate is op.ONE:
                lines.append((f, g))
            else:
                lines.append((f, rf"{rate} \, {g}" if match.rate.is_scalar else rf"{g} \, {rate}"))
        return printing.aligned(lines) if lines else rf"\text{{{self.relation}}}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "relation": self.relation.value,
            "rates": self.rates,
            "remainder": self.remainder,
            "counterexample": self.counterexample and self.counterexample.to_dict(),
            "notes": list(self.notes),
        }

    def _repr_html_(self) -> str:
        return f"{self.summary().html()}<div>$${html.escape(self.latex())}$$</div>"


def compare(
    first: RuleLike,
    second: RuleLike,
    params: Mapping[str, object] | None = None,
    *,
    time_limit: float = TIME_LIMIT,
    rng: int | np.random.Generator | None = 0,
) -> Comparison:
    """Relate two rules' averages, for every size and every value of the parameters that `params` leaves free.

    A parameter of one name is one parameter. `params` ties or fixes them: {"N": "inv(D)", "mu": 1}.
    """
    a, b, clock, seed = rule(first), rule(second), Clock(time_limit), seed_from(rng)
    pairs = _paired(a, b)
    parameters = _parameters(a, b)
    values = _values(params or {}, parameters)
    if pairs is None:
        states = [", ".join(map(str, one.states)) for one in (a, b)]
        note = f"the states do not correspond: {states[0]} against {states[1]}. "
        note += "If a change of variables relates them, such as a transpose, substitute it first."
        return Comparison(a.name, b.name, Relation.DIFFERENT, notes=(note,))
    free = [entry for entry in parameters.values() if entry.symbol not in values]
    renamed = {theirs.symbol: ours.symbol for ours, theirs in pairs}

    def averages(gaussian: bool) -> dict[str, tuple[Expr, Expr]]:
        def mean(update: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
            return average(op.mean(substitute(substitute(update, replacements), _ALIASES)), gaussian=gaussian)

        return {
            ours.name: (mean(a.updates[ours.name], values), mean(b.updates[theirs.name], values | renamed))
            for ours, theirs in pairs
        }

    if (worked_out := clock.run(lambda: (averages(False), averages(True)))) is None:
        return Comparison(a.name, b.name, Relation.UNDECIDED, notes=(f"{expired(clock).note}.",))
    # What holds for every input comes first. An average beyond Q can be proved equal there, but not refuted.
    general, normal = worked_out
    beyond = any(contains(side, op.Mean) for sides in general.values() for side in sides)
    share = Clock(time_limit / 2) if beyond else clock
    matches = {state: relate(*sides, free, False, share, seed) for state, sides in general.items()}
    if gaussian := beyond and _relation(matches) is Relation.UNDECIDED:
        matches = {state: relate(*sides, free, True, clock, seed) for state, sides in normal.items()}
    notes = [
        f"{theirs.name} in the second is {ours.name}." for ours, theirs in pairs if ours.name != theirs.name
    ]
    notes += ["this is for zero-mean Gaussian input."] * gaussian
    notes += _provisos(matches, _relation(matches))
    if a.rate is not (b.rate and substitute(b.rate, renamed)):
        notes.append("the rules' own rates eta are not compared.")
    return Comparison(a.name, b.name, _relation(matches), matches, tuple(notes))


def _relation(matches: Mapping[str, Match]) -> Relation:
    found = {match.relation for match in matches.values()}
    order = (Relation.DIFFERENT, Relation.UNDECIDED, Relation.RESCALED, Relation.SAME)
    return next(relation for relation in order if relation in found)


def _provisos(matches: Mapping[str, Match], relation: Relation) -> list[str]:
    notes = []
    for state, match in matches.items():
        if relation in (Relation.SAME, Relation.RESCALED):
            notes += [f"the rate is positive where {condition}." for condition in match.signs]
            if match.rate.symbols & {*matches, "Q"}:
                notes.append(
                    f"the rate of {state} varies: it is never negative, but may vanish at some points."
                )
            if match.decision.verdict is Verdict.VERIFIED:
                tried = match.decision.sizes
                where = f" at {sizes_text(*tried)}" if tried[0] else ""
                notes.append(f"for {state}, this is verified on exact instances{where}, and not proved.")
        elif match.relation is Relation.UNDECIDED:
            notes.append(f"for {state}, {match.decision.note}.")
    return list(dict.fromkeys(notes))


def _paired(a: Rule, b: Rule) -> list[tuple[Declaration, Declaration]] | None:
    """States of one name belong together, and the others pair off in order."""
    ours, theirs = ({state.name: state for state in one.states} for one in (a, b))
    if len(ours) != len(theirs):
        return None
    spare = (state for name, state in theirs.items() if name not in ours)
    pairs = [(state, theirs.get(name) or next(spare)) for name, state in ours.items()]
    return pairs if all(one.kind == other.kind for one, other in pairs) else None


def _parameters(a: Rule, b: Rule) -> dict[str, Declaration]:
    known = {entry.name: entry for entry in (*a.parameters, *a.states)}
    for entry in b.parameters:
        other = known.get(entry.name)
        if other and (other.kind != entry.kind or other in a.states):
            role = "a state" if other in a.states else other.kind
            raise HebbflowError(
                f"{entry.name} is {role} in {a.name} and a {entry.kind} parameter in {b.name}: rename one"
            )
    return {entry.name: entry for entry in (*b.parameters, *a.parameters)}


def _values(params: Mapping[str, object], parameters: Mapping[str, Declaration]) -> dict[Expr, Expr]:
    """What each parameter that is set stands for, in terms of those that are not."""
    names = {"Q": op.Q} | {name: entry.symbol for name, entry in parameters.items()}
    values: dict[Expr, Expr] = {}
    for name, given in params.items():
        if name not in parameters:
            raise HebbflowError(f"neither rule has a parameter {name}. {suggestion(str(name), parameters)}")
        entry = parameters[name]
        value = entry.fitted(read_expression(typed(name, given), names, f"the value of {name}", eigenvalue))
        if value.shape != entry.kind.shape:
            raise HebbflowError(
                f"{entry} is compared at every size, and its value is {describe(value.shape)}: "
                "write it with eye(m), arange(m) or another parameter"
            )
        if entry.kind.name == "diagonal" and not value.is_diagonal:
            raise HebbflowError(f"{name} is diagonal, and its value is not: write diag(...)")
        value = substitute(value, values)
        if name in value.symbols:
            raise HebbflowError(f"{name} is set in terms of itself: tie it to a parameter that stays free")
        values = {key: substitute(old, {entry.symbol: value}) for key, old in values.items()}
        values[entry.symbol] = value
    return values


def _text(expr: Expr) -> str:
    return "0" if op.is_zero(expr) else printing.text(expr)
