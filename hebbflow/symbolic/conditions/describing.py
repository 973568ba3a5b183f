"""What a result says beside the condition: its solutions, its own symbols and its notes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import sympy

from hebbflow.symbolic.conditions.algebra import Scalar, normal
from hebbflow.symbolic.conditions.blocks import S
from hebbflow.symbolic.conditions.cases import Case
from hebbflow.symbolic.conditions.eigenbasis import needs_gaussian
from hebbflow.symbolic.conditions.field import Field, coordinates_of
from hebbflow.symbolic.conditions.moments import MEAN_SIZE
from hebbflow.symbolic.conditions.notation import short
from hebbflow.symbolic.conditions.question import Question
from hebbflow.symbolic.conditions.result import Block, Solution
from hebbflow.symbolic.conditions.space import Space
from hebbflow.symbolic.conditions.writing import Writer
from hebbflow.symbolic.printing import latex


def writer(question: Question, field: Field, space: Space, functions: Mapping[Scalar, Scalar]) -> Writer:
    parameters = [c for p in question.rule.parameters for c in coordinates_of(p.name, p.kind, field.sizes)]
    names = {c.symbol: latex(c.expr) for c in (*parameters, *field.coordinates)}
    names[MEAN_SIZE] = r"\sqrt{2/\pi}"
    return Writer(space, {S: field.unused("s"), **functions}, names, frozenset(c.symbol for c in parameters))


def solution(case: Case, dimension: int | None, field: Field, writer: Writer) -> Solution:
    def signed(value: Scalar) -> Scalar:
        return normal(value.xreplace(case.signs))

    matrices = field.matrices([short(signed(value)) for value in case.learned.point])
    state = {
        name: writer.formula(value[0, 0] if field.states[name].name == "scalar" else sympy.Matrix(value))
        for name, value in matrices.items()
    }
    blocks = tuple(
        Block(
            tuple(writer.formula(field.coordinates[i].symbol) for i in spectrum.coordinates),
            writer.polynomial(spectrum.zeros, [tuple(map(signed, factor)) for factor in spectrum.factors]),
        )
        for spectrum in case.spectra
    )
    return Solution(state, blocks, dimension)


def free_symbols(cases: Sequence[Case], field: Field) -> dict[str, str]:
    meanings = {}
    for learned in (case.learned for case in cases):
        for c in field.coordinates:
            if c.symbol in learned.norms:
                unit = c.name if 1 in c.kind.shape else f"unit {c.unit + 1} of {c.name}"
                meanings[learned.norms[c.symbol].name] = f"the norm of {unit}, which is free"
            elif c.symbol in learned.free:
                meanings[c.symbol.name] = "free at the learned solution"
    return meanings


def caveats(question: Question, field: Field) -> Iterator[str]:
    rule = question.rule
    if needs_gaussian(rule):
        yield "The average depends on more than Q, so the input is taken as Gaussian with zero mean."
    if any(MEAN_SIZE.name in update.symbols for update in field.updates.values()):
        yield f"{MEAN_SIZE} is sqrt(2/pi)."
    if not field.commutes_with_rotations:
        yield "The rule is not seen to commute with rotations, so this holds only for Q = diag(lambda1, ...)."
    if question.form == "ddt":
        yield "The map's multipliers are 1 + eta s, for the roots s of the blocks' polynomials."
        if rule.rate is not None and "eta" not in question.fixed:
            yield f"eta stands for the value of the rule's own rate, {rule.rate}, at the solution."


def findings(question: Question, field: Field, dimensions: Sequence[int | None]) -> Iterator[str]:
    if not dimensions:
        yield "The rule has no fixed point whose units lie along those eigenvectors."
        if {parameter.name for parameter in question.rule.parameters} - question.fixed.keys():
            yield "Special values of its parameters, such as 0, may give it one: set them to find out."
    if len(field.coordinates) in dimensions:
        yield "Every nearby state is at rest too, so nothing moves towards the solution or away from it."
    elif any(dimensions):
        yield "Zero roots along a set of fixed points are set aside. The set is judged at the member shown."
