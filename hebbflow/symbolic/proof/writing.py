"""From the normal form back to an expression: a difference with its like terms cancelled, or a ratio."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging import networks
from hebbflow.symbolic.ordering import product
from hebbflow.symbolic.proof import functions
from hebbflow.symbolic.proof.factoring import factored
from hebbflow.symbolic.proof.matching import case_splits
from hebbflow.symbolic.proof.monomials import DELTA, FIXED, SIZE, SUMMED, Atom, Factor, Index, Monomial
from hebbflow.symbolic.proof.polynomials import ONE, Polynomial, TooLargeError, axes, rank
from hebbflow.symbolic.proof.translation import Translator
from hebbflow.symbolic.tree import Expr, Shape, Size, rewrite

_FUNCTIONS: dict[str, Callable[[Expr], Expr]] = {
    "value": lambda argument: argument,
    "sign": op.sign,
    "exp": op.exp,
    "log": op.log,
    "tanh": op.tanh,
}
_FAILURES = (HebbflowError, TooLargeError, functions.UndefinedError)


def collected(expr: Expr) -> Expr:
    """The expression with its like terms collected, or as it is if that is no shorter."""
    translate, plain = Translator(), _cancelled(expr)
    try:
        polynomial = _fewest_terms(translate.theory.simplified(translate(expr)))
        written = rewrite(_written(translate, polynomial, expr.shape), _as_a_paper_would)
    except _FAILURES:
        return plain
    return min(plain, written, key=lambda form: len(repr(form)))


def _cancelled(expr: Expr) -> Expr:
    """A sum with its brackets opened, and its identical terms collected."""
    counts: dict[Expr, Fraction] = defaultdict(Fraction)
    waiting = [(Fraction(1), expr)]
    for outer, term in waiting:  # the list grows as it is read
        number, rest = op.coefficient(term)
        if isinstance(rest.op, op.Add):
            waiting += [(outer * number, inner) for inner in rest.args]
        else:
            counts[rest] += outer * number
    return op.add(op.zeros(expr.shape), *(op.scaled(count, rest) for rest, count in counts.items()))


def _as_a_paper_would(node: Expr) -> Expr:
    """Undo the detours that summing one index at a time takes."""
    inner = node.args[0] if node.args else node
    match node.op, inner.op:
        case op.Transpose(), op.Mask(low, high):
            return op.mask(product(op.transpose(inner.args[0])), high and -high, low and -low)
        case op.MatMul(), op.Mul() if isinstance(node.args[1].op, op.Ones) and node.shape[1] == 1:
            a, b = inner.args
            return op.diagonal(product(a, op.transpose(b))) if a.shape == b.shape else node
        case op.Diag(), op.Div() if inner.args[0] is op.ONE:
            return op.inv(op.diag(inner.args[1]))
        case op.Sqrt(), op.MatMul() if inner.is_scalar and inner.args[0] is op.transpose(inner.args[1]):
            return op.norm(inner.args[1])
    return node


def column_ratio(above: Expr, below: Expr) -> Expr | None:
    """A scalar or a diagonal matrix R for which above == below @ R, if factoring suggests one."""
    translate = Translator()
    theory, (row, column) = translate.theory, axes(*above.shape)
    try:
        a, b = (theory.simplified(translate(side)) for side in (above, below))
        if not (a and b):
            return None
        (p, ups), (q, downs) = factored(a), factored(b)
        signed = ups + [(factor, -times) for factor, times in downs]
        distinct = [f for place, (f, _) in enumerate(signed) if all(f != g for g, _ in signed[:place])]
        powers = [(f, net) for f in distinct if (net := sum(times for g, times in signed if g == f))]
        if not q or any(row in factor.free for factor, _ in powers):
            return None
        parts = (functions.power(theory, factor.at({}), times) for factor, times in powers)
        ratio = theory.simplified(math.prod(parts, start=ONE.scaled(p / q)))
        shape = (above.shape[1] if column in ratio.free else 1, 1)
        return rewrite(op.diag(_written(translate, ratio.transposed, shape)), _as_a_paper_would)
    except _FAILURES:
        return None


def _fewest_terms(polynomial: Polynomial) -> Polynomial:
    """Merge the masks that add up to a simpler one: A - diag(A) - triu(A, 1) is tril(A, -1)."""
    for monomial in polynomial.terms:
        for row in (split.expand() for split in case_splits(monomial)):
            if monomial in row.terms:
                shorter = polynomial - row.scaled(polynomial.terms[monomial] / row.terms[monomial])
                if len(shorter.terms) < len(polynomial.terms):
                    return _fewest_terms(shorter)
    return polynomial


def _written(translate: Translator, polynomial: Polynomial, shape: Shape) -> Expr:
    terms = sorted(polynomial.terms.items(), key=lambda item: (item[1] < 0, rank(item[0])))
    return op.add(op.zeros(shape), *(op.scaled(c, _product(translate, m, shape)) for m, c in terms))


def _product(translate: Translator, monomial: Monomial, shape: Shape) -> Expr:
    used = {index for _, at, _ in monomial for index in at} | set(axes(*shape))
    names = {index: networks.new_index(_size(index)) for index in sorted(used)}
    factors = []
    for factor in monomial:
        matrix, at = _matrix(translate, factor)
        ends = [names[index] for index in at]
        factors.append(networks.Factor(matrix, *ends))
    present = {index for factor in factors for index in factor.indices}
    summed = [name for index, name in names.items() if name in present and index[0] in (FIXED, SUMMED)]
    for index, name in names.items():
        if index[0] == FIXED and name in present:
            factors.append(networks.Factor(op.unit(_size(index), index[1]), name))
    row, column = (names[index] for index in axes(*shape))
    return networks.contract(factors, filter(None, summed), row, column)


def _matrix(translate: Translator, factor: Factor) -> tuple[Expr, tuple[Index, ...]]:
    """The scalar, column or matrix whose entries a factor takes, and at which indices."""
    base, at, power = factor
    if base is SIZE:
        matrix, at = op.size_of(at[0][2]), ()
    else:
        matrix = _atom(translate, base, (*map(_size, at), 1, 1)[:2])
    if power == 1:
        return matrix, at
    if matrix.is_square:  # the language has no power of a full matrix
        raise networks.NotAveraged
    size = op.sqrt(matrix) if 4 * power * power == 1 else op.power(matrix, op.number(max(power, -power)))
    return size if power > 0 else op.div(op.ONE, size), at


def _atom(translate: Translator, base: Atom, shape: tuple[Size, ...]) -> Expr:
    theory, (rows, columns) = translate.theory, shape
    if base.gap is not None:
        return op.eye(rows) if base is DELTA else op.mask(op.ones((rows, columns)), base.gap, None)
    for key, known in translate.atoms.items():
        if known is base and isinstance(key, Expr):
            return op.diagonal(key) if key.is_diagonal else key if key.shape[0] != 1 else op.transpose(key)
    tables = [(op.inv, table) for table in theory.inverses.values()]
    for function, table in tables + [(_FUNCTIONS[name], table) for name, table in theory.arguments.items()]:
        if base in table:
            return function(_written(translate, table[base], (rows, columns)))
    raise networks.NotAveraged


def _size(index: Index) -> Size:
    return int(index[2]) if index[2].isdigit() else index[2]
