"""Proofs that hold at every size, and the contradictions that can be seen among assumptions."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import sympy

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.evaluation import exact
from hebbflow.symbolic.proof import functions
from hebbflow.symbolic.proof.inverses import multiples, resolvents
from hebbflow.symbolic.proof.matching import Equation
from hebbflow.symbolic.proof.monomials import DELTA, FIXED, SUMMED, indices
from hebbflow.symbolic.proof.polynomials import Polynomial, TooLargeError, axes, cleared, entry
from hebbflow.symbolic.proof.reduction import DOWNHILL, completed, remainder
from hebbflow.symbolic.proof.statements import Identity, comparisons
from hebbflow.symbolic.proof.theory import QUICK, Theory
from hebbflow.symbolic.proof.translation import Translator
from hebbflow.symbolic.proof.values import unknowns
from hebbflow.symbolic.tree import Expr, contains, rewrite, walk

EFFORT = 1500
"""Terms of search in one attempt."""
MOST_MULTIPLES = 8
MOST_UNKNOWNS = 40
"""Entries up to which an identity of fixed sizes is written out in full."""


def attempts(identity: Identity) -> Iterator[bool]:
    """Whether each of ever harder attempts finds a proof. The first is rewriting alone."""
    with contextlib.suppress(TooLargeError, RecursionError, ValueError, functions.UndefinedError):
        translate = Translator()
        theory = translate.theory
        _assume(translate, identity.assumptions)
        sides = rewrite(identity.lhs, _squares_opened), rewrite(identity.rhs, _squares_opened)
        if any(contains(side, op.Exp) for side in sides):
            sides = rewrite(sides[0], _without_tanh), rewrite(sides[1], _without_tanh)
        goal = translate(sides[0]) - translate(sides[1])
        if goal and any(theory.arguments.values()):
            translate.forget()
            goal = translate(sides[0]) - translate(sides[1])
        yield theory.is_zero(goal)
        goals = _equivalents(theory, goal)
        yield not goals[-1]
        if entries := _entries(goals[0]):
            yield all(not _equivalents(theory, one)[-1] for one in entries)
        equations = completed(theory.equations, effort=EFFORT)
        if len(equations) > len(theory.equations):
            yield any(not remainder(goal, equations, effort=EFFORT // 3) for goal in goals)
        equations += map(Equation, filter(None, resolvents(theory)))
        yield not remainder(goals[0], equations, effort=2 * EFFORT, ceiling=math.inf)
    yield not identity.sizes and _written_out(identity)


def _squares_opened(node: Expr) -> Expr:
    """An even power of a norm is a polynomial: no root need be taken, and no sign found."""
    if not isinstance(node.op, op.Pow) or (op.value_of(node.args[1]) or 1) % 2:
        return node
    base, exponent = node.args
    if isinstance(base.op, op.Mul | op.Div) and base.is_scalar and contains(base, op.Norm):
        return base.op.build(*(_squares_opened(op.power(part, exponent)) for part in base.args))
    if isinstance(base.op, op.Norm):
        return op.power(op.total(op.mul(*base.args, *base.args)), op.div(exponent, op.number(2)))
    return node


def _without_tanh(node: Expr) -> Expr:
    if not isinstance(node.op, op.Tanh):
        return node
    return op.sub(op.ONE, op.div(op.number(2), op.add(op.exp(op.scaled(2, node.args[0])), op.ONE)))


def _equivalents(theory: Theory, goal: Polynomial) -> list[Polynomial]:
    """The goal reduced, then cleared of inverses in turn. The list ends at one that is zero."""
    goals: list[Polynomial] = []
    waiting = [goal]
    while waiting and len(goals) < MOST_MULTIPLES:
        goal = cleared(waiting.pop(0))
        rest = remainder(goal, theory.equations, effort=EFFORT // (3 if goals else 1), ceiling=DOWNHILL)
        if rest not in goals:
            goals.append(rest)
            if not rest:
                break
            waiting += [rest] if cleared(rest) != rest else multiples(theory, rest)
            if len(goals) == 1:  # (a - b) X = 0 gives X = 0 where a - b is known not to be
                known = theory.arguments["value"].items()
                waiting += [rest * value for base, value in known if base.nonzero and not value.free]
    return goals


def _entries(goal: Polynomial) -> list[Polynomial]:
    """The goal at each position along its axes of a small fixed size, if it has any."""
    fixed = [index for index in goal.free if index[2].isdigit()]
    if not fixed or math.prod(int(size) for _, _, size in fixed) > MOST_UNKNOWNS:
        return []
    positions = itertools.product(*([(FIXED, k, size) for k in range(int(size))] for _, _, size in fixed))
    return [goal.at(dict(zip(fixed, position, strict=True))) for position in positions]


def _assume(translate: Translator, assumptions: Sequence[Expr]) -> bool:
    """Tell the theory the assumptions. False if an inequality among them is seen to fail."""
    theory, possible = translate.theory, True
    for relation, a, b in comparisons(assumptions, ">", ">=", "!="):
        excess = translate(a) - translate(b)
        if relation == "!=":
            functions.power(theory, excess, -1)
        else:
            possible &= not _is_violated(theory, relation, excess)
            functions.require_sign(theory, excess, strict=relation == ">")
    for _, a, b in comparisons(assumptions, "=="):
        left, right = translate(a), translate(b)
        reduced = theory.simplified(left - right)
        possible &= not _is_violated(theory, "==", left - right) and not _is_violated(theory, "==", reduced)
        theory.know_zero(left - right)
        if reduced not in (left - right, right - left):
            theory.know_zero(reduced)
        for side, other in (a, b), (b, a):
            _consequences(translate, side, other)
    translate.forget()
    return possible


def _consequences(translate: Translator, side: Expr, other: Expr) -> None:
    """What side == other implies that no sum of multiples of it shows."""
    theory, value, equal = translate.theory, translate(side), translate(other)
    if any(power % 1 for monomial in value.terms for _, _, power in monomial) or contains(side, op.Abs):
        theory.know_zero(value**2 - equal**2)
    if equal.number is None and theory.is_nonnegative(value) and value:
        theory.know_bound(equal, strict=theory.is_positive(value))
    if op.is_zero(other) and (root := _under_squares(side)):
        theory.know_zero(translate(root))
    if isinstance(side.op, op.MatMul) and side.args[0].is_square and isinstance(other.op, op.Eye):
        # A square matrix's right inverse is its left inverse too.
        theory.know_zero(translate(op.matmul(*side.args[::-1])) - entry(DELTA, *axes(*side.shape)))


def _under_squares(expr: Expr) -> Expr | None:
    """A for norm(A), norm(A)**2, A.T @ A or its trace, which are 0 only if A is."""
    if isinstance(expr.op, op.Norm):
        return expr.args[0]
    if isinstance(expr.op, op.MatMul) and expr.args[0] is op.transpose(expr.args[1]):
        return expr.args[1]
    return (
        _under_squares(expr.args[0]) if isinstance(expr.op, op.Trace) or op.natural_exponent(expr) else None
    )


def _is_violated(theory: Theory, relation: str, excess: Polynomial) -> bool:
    """Whether `excess relation 0` is seen to fail in some entry."""
    if relation == ">":
        return theory.is_nonnegative(-excess)
    if relation == ">=":
        return theory.is_positive(-excess)
    if relation == "!=":
        return not excess
    excess = cleared(excess.diagonal() or excess)
    product = len(excess.terms) == 1 and not indices(excess.leading, SUMMED)
    never_zero = product and all(base.nonzero for base, _, _ in excess.leading)
    return never_zero or theory.is_positive(excess) or theory.is_positive(-excess)


def contradictory(assumptions: Sequence[Expr]) -> bool:
    """Whether the assumptions are seen to exclude each other. Not seeing it shows nothing."""
    translate = Translator()
    theory = translate.theory
    try:
        if op.Truth(False) in [condition.op for condition in assumptions] or not _assume(
            translate, assumptions
        ):
            return True
        for relation, a, b in comparisons(assumptions, ">", ">=", "!="):
            if _is_violated(theory, relation, theory.simplified(translate(a) - translate(b))):
                return True
        for equation in list(theory.equations):
            others: list[Equation] = [other for other in theory.equations if other is not equation]
            if _is_violated(theory, "==", remainder(equation.zero, others, effort=QUICK)):
                return True
    except functions.UndefinedError:
        return True
    except (TooLargeError, RecursionError):
        pass
    return False


def _written_out(identity: Identity) -> bool:
    """With no symbolic size, SymPy can compare the sides entry by entry."""
    symbols = [node.op for node in walk(identity.lhs, identity.rhs) if isinstance(node.op, op.Symbol)]
    entries = sum(math.prod(map(int, symbol.kind.shape)) for symbol in symbols)
    largest = max(math.prod(map(int, node.shape)) for node in identity.nodes)
    if max(entries, largest) > MOST_UNKNOWNS or identity.has_integrals:
        return False
    values = {symbol.name: symbol.kind.fill(unknowns(symbol.kind, {}), {}) for symbol in symbols}
    try:
        lhs, rhs = map(np.array, exact([identity.lhs, identity.rhs], {}, values))
    except (ZeroDivisionError, ValueError):
        return False
    return all(sympy.cancel(gap.rewrite(sympy.tanh, sympy.exp)) == 0 for gap in (lhs - rhs).flat)
