"""The derivation, from the question to the printed condition."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import sympy
from sympy.polys.polyerrors import BasePolynomialError

from hebbflow.files import TEXT_LIMIT
from hebbflow.symbolic.conditions import describing
from hebbflow.symbolic.conditions.algebra import NoClosedForm, symbols_of
from hebbflow.symbolic.conditions.cases import Case, distinct_cases
from hebbflow.symbolic.conditions.eigenbasis import eigenvalues_of, field_of, needs_gaussian
from hebbflow.symbolic.conditions.field import Field
from hebbflow.symbolic.conditions.learned import learned_solutions
from hebbflow.symbolic.conditions.moments import MEAN_SIZE
from hebbflow.symbolic.conditions.question import Question
from hebbflow.symbolic.conditions.result import Conditions, Formula
from hebbflow.symbolic.conditions.sets import lies_on_a_set
from hebbflow.symbolic.conditions.simplifying import simplify
from hebbflow.symbolic.conditions.space import Cell, Space
from hebbflow.symbolic.conditions.writing import ETA, Writer
from hebbflow.symbolic.rule import Learns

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
    except (RecursionError, MemoryError, ArithmeticError, BasePolynomialError) as failure:
        if result.condition is None:
            yield replace(result, reason=f"the algebra broke down ({type(failure).__name__})")


def _stages(question: Question, deadline: float) -> Iterator[Conditions]:
    rule, is_map, field = question.rule, question.form == "ddt", field_of(question)
    result = replace(
        question.unanswered("solving for the learned solution"),
        gaussian=needs_gaussian(rule),
        notes=tuple(describing.caveats(question, field)),
    )
    yield result

    solutions = learned_solutions(field, rule.weights, question.learns is Learns.MINOR_COMPONENTS)
    yield replace(result, reason=question.out_of_time("splitting the Jacobian"))

    functions = {symbol: value for learned in solutions for symbol, value in learned.functions.items()}
    numbers = {symbol: float(value) for symbol, value in functions.items() if value.is_number}
    positive = [symbol for symbol, value in functions.items() if value.func is sympy.exp]
    positive += [ETA, *(norm for learned in solutions for norm in learned.norms.values())]
    space = Space(eigenvalues_of(question), positive, {MEAN_SIZE: float(MEAN_SIZE.name), **numbers}, deadline)
    cases = distinct_cases(solutions, is_map, space)
    writer = describing.writer(question, field, space, functions)
    hopeful = [case for case in cases if not space.empty(case.stable)]
    shown = hopeful or [case for case in cases if not space.empty(case.exists)][:MOST_SHOWN]
    dimensions = [_dimension(case, field, writer) for case in shown]
    domain = writer.domain(is_map and field.constants["eta"][0] == ETA)
    result = replace(
        result,
        reason=question.out_of_time("simplifying the inequalities"),
        assumptions=domain.text,
        assumptions_latex=domain.latex,
        solutions=tuple(
            describing.solution(c, d, field, writer) for c, d in zip(shown, dimensions, strict=True)
        ),
        symbols=describing.free_symbols(shown, field),
        notes=(*result.notes, *describing.findings(question, field, dimensions)),
    )
    yield result

    # `shown` starts with the hopeful cases, if there are any.
    decided = [
        c.stable for c, d in zip(hopeful, dimensions, strict=False) if d is not None and not c.marginal
    ]
    if len(decided) == len(hopeful):
        yield _answered(result, replace(writer, polished=False).condition(decided), False)
    cells = simplify(decided, space)
    _require_decided([case for case in hopeful if case.stable not in decided], cells, space)
    yield _answered(result, replace(writer, polished=False).condition(cells), False)
    result = _answered(result, writer.condition(cells), not space.gave_up)
    yield result

    if len(decided) == len(hopeful) > 1:
        own = [writer.condition(simplify([cell], space)) for cell in decided]
        pairs = zip(result.solutions, own, strict=True)
        yield replace(result, solutions=tuple(replace(solution, condition=c) for solution, c in pairs))


def _answered(result: Conditions, condition: Formula, shortest: bool) -> Conditions:
    if len(condition.text) > TEXT_LIMIT:
        return replace(result, reason="the condition is too long to be of use: set some of the parameters")
    notes = (*result.notes, *["The condition is exact, but may have a shorter form."] * (not shortest))
    return replace(
        result, condition=condition.text, condition_latex=condition.latex, reason=None, notes=notes
    )


def _require_decided(undecided: Sequence[Case], cells: Sequence[Cell], space: Space) -> None:
    """A solution that the Jacobian leaves open does no harm only where another one is stable."""
    for case in undecided:
        if not space.empty(case.stable, cells):
            stray = "a zero root that is not shown to belong to a set of fixed points"
            root = "roots on the border of stability" if case.marginal else stray
            raise NoClosedForm(f"the Jacobian does not decide: it has {root}")


def _dimension(case: Case, field: Field, writer: Writer) -> int | None:
    """The number of zero roots, if they all belong to a set of fixed points."""
    if case.zeros == len(case.learned.free):
        return case.zeros
    point = sympy.Matrix([writer.explicit(value.xreplace(case.signs)) for value in case.learned.point])
    jacobian = writer.explicit(case.learned.jacobian.xreplace(case.signs))
    symbols = symbols_of(*point, *itertools.chain(*field.constants.values()))
    (inside,) = np.nonzero(writer.space.holds(case.exists))
    if not inside.size:
        return None
    draws = np.array([writer.space.points(symbol)[inside] for symbol in symbols]).reshape(-1, inside.size)
    moderate = draws[:, np.abs(np.log(np.abs(draws))).sum(0).argmin()]
    values = {symbol: sympy.Rational(float(draw)) for symbol, draw in zip(symbols, moderate, strict=True)}
    return case.zeros if lies_on_a_set(field, point, jacobian, case.zeros, values) else None
