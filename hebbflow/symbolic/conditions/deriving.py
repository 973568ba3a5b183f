"""The derivation, from the question to the printed condition."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.conditions.algebra import NoClosedForm, Scalar, factored, normal, symbols_of
from hebbflow.symbolic.conditions.blocks import S
from hebbflow.symbolic.conditions.cases import Case, cases_of
from hebbflow.symbolic.conditions.eigenbasis import eigenvalues_of, field_of, learned_map, needs_gaussian
from hebbflow.symbolic.conditions.field import Field, coordinates_of
from hebbflow.symbolic.conditions.learned import Learned, learned_solutions
from hebbflow.symbolic.conditions.question import Question
from hebbflow.symbolic.conditions.result import Block, Conditions, Solution
from hebbflow.symbolic.conditions.sets import lies_on_a_set
from hebbflow.symbolic.conditions.simplifying import simplify
from hebbflow.symbolic.conditions.space import Space
from hebbflow.symbolic.conditions.writing import ETA, Writer
from hebbflow.symbolic.printing import latex
from hebbflow.symbolic.rule import Learns
from hebbflow.symbolic.tree import extent

PROOF_SHARE = 0.6
"""Proofs stop at this share of the time limit, which leaves time to write out what is known."""
MOST_SHOWN = 4
"""Solutions to print when none of them is ever stable."""


def derive(question: Question) -> Iterator[Conditions]:
    """The answer, last. Before it comes what to say if time runs out at each stage."""
    deadline = time.monotonic() + PROOF_SHARE * question.time_limit
    result = question.unanswered("averaging the rule")
    try:
        for result in _stages(question, deadline):
            yield result
    except NoClosedForm as failure:
        yield replace(result, reason=str(failure))
    except (RecursionError, MemoryError):
        yield replace(result, reason="the expressions grow too large")


def _stages(question: Question, deadline: float) -> Iterator[Conditions]:
    rule, is_map = question.rule, question.form == "ddt"
    weights = learned_map(rule)
    units = extent(weights.shape[1], question.sizes)
    if units > question.sizes["n"]:
        raise HebbflowError(f"{units} units cannot lie along {question.sizes['n']} eigenvectors: raise n")
    field = field_of(question)
    eta = field.constants["eta"][0] if is_map else None
    notes = list(_caveats(question, field))
    result = replace(
        question.unanswered("solving for the learned solution"),
        m=units,
        gaussian=needs_gaussian(rule),
        notes=tuple(notes),
    )
    yield result

    solutions = learned_solutions(field, weights, question.learns is Learns.MINOR_COMPONENTS)
    yield replace(result, reason=question.unanswered("splitting the Jacobian").reason)
    norms = [_norms(field, learned, units) for learned in solutions]
    functions = {symbol: value for learned in solutions for symbol, value in learned.functions.items()}
    positive = [symbol for symbol, value in functions.items() if value.is_positive or value.func is sympy.exp]
    space = Space(
        eigenvalues_of(question), [ETA, *positive, *(r for n in norms for r in n.values())], deadline
    )
    cases = [case for pair in zip(solutions, norms, strict=True) for case in cases_of(*pair, eta, space)]
    writer = _writer(question, field, space, functions)
    domain = writer.domain(eta == ETA)
    hopeful = [case for case in cases if not space.empty(case.stable)]
    shown = hopeful or [case for case in cases if not space.empty(case.exists)][:MOST_SHOWN]
    on_set = [case.zeros == len(case.learned.free) or _on_a_set(case, field, writer) for case in shown]
    result = replace(
        result,
        reason=question.unanswered("simplifying the inequalities").reason,
        assumptions=domain.text,
        assumptions_latex=domain.latex,
        solutions=tuple(
            _solution(case, field, writer, known) for case, known in zip(shown, on_set, strict=True)
        ),
        symbols=_free_symbols(shown, field),
        notes=(*notes, *_findings(shown, on_set, question)),
    )
    yield result

    decided = [
        case.stable for case, known in zip(hopeful, on_set, strict=False) if known and not case.marginal
    ]
    cells = simplify(decided, space)
    for case in hopeful:
        if case.stable not in decided and not space.empty(case.stable, cells):
            root = "a zero root that belongs to no set of fixed points"
            if case.marginal:
                root = "roots on the border of stability"
            raise NoClosedForm(f"the Jacobian does not decide: it has {root}")
    condition = writer.condition(cells)
    yield replace(result, condition=condition.text, condition_latex=condition.latex, reason=None)


def _unused(name: str, field: Field) -> Scalar:
    while name in field.constants or name in field.states:
        name += "_"
    return sympy.Symbol(name)


def _norms(field: Field, learned: Learned, units: int) -> dict[Scalar, Scalar]:
    """The free coordinates that are the only entry of a unit, and a name for the size of each."""
    first = [
        (c, value)
        for c, value in zip(field.coordinates, learned.point, strict=True)
        if c.name == next(iter(field.states))
    ]
    entries = [c for c, value in first if value != 0 and "n" in c.kind.shape]
    return {
        c.symbol: _unused(
            "r" if units == 1 else f"r{(c.column if c.kind.shape[0] == 'n' else c.row) + 1}", field
        )
        for c in entries
        if c.symbol in learned.free and len(entries) <= units
    }


def _free_symbols(cases: Sequence[Case], field: Field) -> dict[str, str]:
    meanings = {}
    for case in cases:
        for c in (c for c in field.coordinates if c.symbol in case.learned.free):
            if c.symbol in case.signs:
                (norm,) = case.signs[c.symbol].free_symbols
                unit = c.name if 1 in c.kind.shape else f"unit {norm.name.strip('r_') or 1} of {c.name}"
                meanings[norm.name] = f"the norm of {unit}, which is free"
            else:
                meanings[c.symbol.name] = "free at the learned solution"
    return meanings


def _writer(question: Question, field: Field, space: Space, functions: Mapping[Scalar, Scalar]) -> Writer:
    parameters = [c for p in question.rule.parameters for c in coordinates_of(p.name, p.kind, field.sizes)]
    names = {c.symbol: latex(c.expr) for c in (*parameters, *field.coordinates)}
    return Writer(
        space, {S: _unused("s", field), **functions}, names, frozenset(c.symbol for c in parameters)
    )


def _on_a_set(case: Case, field: Field, writer: Writer) -> bool:
    """Tried at the most moderate of the random points at which the solution exists."""
    point = sympy.Matrix([writer.explicit(value.xreplace(case.signs)) for value in case.learned.point])
    jacobian = writer.explicit(case.learned.jacobian.xreplace(case.signs))
    symbols = symbols_of(point, *field.constants.values())
    (inside,) = np.nonzero(writer.space.holds(case.exists))
    if not inside.size:
        return False
    draws = np.array([writer.space.points(symbol)[inside] for symbol in symbols]).reshape(-1, inside.size)
    best = np.abs(np.log(np.abs(draws))).max(0, initial=0).argmin()
    values = {
        symbol: sympy.Rational(float(draw)) for symbol, draw in zip(symbols, draws[:, best], strict=True)
    }
    return lies_on_a_set(field, point, jacobian, case.zeros, values)


def _solution(case: Case, field: Field, writer: Writer, on_set: bool) -> Solution:
    def signed(value: Scalar) -> Scalar:
        return normal(value.xreplace(case.signs))

    state = {}
    for name, value in field.matrices([factored(signed(value)) for value in case.learned.point]).items():
        state[name] = writer.formula(
            sympy.Matrix(value)[0] if field.states[name].name == "scalar" else sympy.Matrix(value)
        )
    blocks = tuple(
        Block(
            tuple(writer.formula(field.coordinates[i].symbol) for i in spectrum.coordinates),
            writer.polynomial(spectrum.zeros, [tuple(map(signed, factor)) for factor in spectrum.factors]),
        )
        for spectrum in case.spectra
    )
    return Solution(state, blocks, case.zeros if on_set else None)


def _caveats(question: Question, field: Field) -> Iterator[str]:
    rule = question.rule
    if needs_gaussian(rule):
        yield "The average depends on more than Q, so the input is taken as Gaussian with zero mean."
    if not field.commutes_with_rotations():
        yield "The rule does not commute with rotations, so this holds only for Q = diag(lambda1, lambda2, ...)."
    if question.form == "ddt":
        yield "The map's multipliers are 1 + eta s, for the roots s of the blocks' polynomials."
        if rule.rate is not None and "eta" not in question.fixed:
            yield f"eta stands for the value of the rule's own rate, {rule.rate}, at the solution."


def _findings(shown: Sequence[Case], on_set: Sequence[bool], question: Question) -> Iterator[str]:
    if not shown:
        yield "The rule has no fixed point whose units lie along those eigenvectors."
    for case in (case for case, known in zip(shown, on_set, strict=True) if known and case.zeros):
        yield (
            f"The solution lies on a set of fixed points of dimension {case.zeros}. Its zero roots are set "
            "aside, and stability is judged across the set, at this member."
        )
        break
