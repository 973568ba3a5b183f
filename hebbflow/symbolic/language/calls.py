"""The language's functions, and their arguments."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from hebbflow.errors import HebbflowError, nearest
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.language import notation
from hebbflow.symbolic.taylor import stand_in, taylor, varying
from hebbflow.symbolic.tree import Expr, describe, substitute

if TYPE_CHECKING:
    from hebbflow.symbolic.language.reader import Reader

_UNARY: dict[str, Callable[[Expr], Expr]] = {
    "diag": notation.diag,
    "inv": op.inv,
    "trace": op.trace,
    "sum": op.total,
    "norm": op.norm,
    "sqrt": notation.on_diagonal("sqrt", op.sqrt),
    "exp": notation.on_diagonal("exp", op.exp),
    "log": notation.on_diagonal("log", op.log),
    "tanh": op.tanh,
    "abs": op.absolute,
    "sign": op.sign,
    "E": op.mean,
}
FUNCTIONS = {
    **{name: f"{name}(A)" for name in _UNARY},
    "triu": "triu(A, k=0)",
    "tril": "tril(A, k=0)",
    "maximum": "maximum(a, b)",
    "eye": "eye(n)",
    "ones": "ones(n) or ones(n, m)",
    "arange": "arange(m), arange(1, m + 1) or arange(m, 0, -1)",
    "series": "series(f, y, order)",
}
"""How each function is called."""


def call(reader: Reader, node: ast.Call) -> Expr:
    name = node.func.id if isinstance(node.func, ast.Name) else None
    if name is None and isinstance(node.func, ast.Attribute) and node.func.attr != "T":
        name = node.func.attr
        mend = f"write {FUNCTIONS[name]}" if name in FUNCTIONS else f"use one of {', '.join(FUNCTIONS)}"
        raise reader.source.error(node.func, "functions are called by their bare names", mend)
    if name is None or name not in FUNCTIONS:
        match = name and name not in reader.names and nearest(name, FUNCTIONS)
        mend = f"write * or @ between factors, or use one of {', '.join(FUNCTIONS)}"
        raise reader.source.error(
            node.func, "this is not a function", f"did you mean {match}?" if match else mend
        )
    args = list(node.args)
    keywords = [keyword.arg for keyword in node.keywords]
    if (name, len(args), *keywords) in (("triu", 1, "k"), ("tril", 1, "k"), ("series", 2, "order")):
        args.append(node.keywords[0].value)
    elif keywords:
        args = []
    match name, args:
        case _, [a] if name in _UNARY:
            return _UNARY[name](reader.expression(a))
        case "triu" | "tril", [a, *offset] if len(offset) <= 1:
            matrix, k = reader.expression(a), reader.integer(offset[0], "k") if offset else 0
            if 1 in matrix.shape and not matrix.is_scalar:
                raise HebbflowError(f"{name} needs a matrix, and this is {describe(matrix.shape)}")
            return op.mask(matrix, k, None) if name == "triu" else op.mask(matrix, None, k)
        case "maximum", [a, b]:
            return op.maximum(reader.expression(a), reader.expression(b))
        case "eye", [size]:
            return op.eye(reader.size(size))
        case "ones", [ast.Tuple(elts=[rows, columns])] | [rows, columns]:
            return op.ones((reader.size(rows), reader.size(columns)))
        case "ones", [size]:
            return op.ones((reader.size(size), 1))
        case "arange", [size]:
            return op.arange(reader.size(size))
        case "arange", [start, stop, *step] if len(step) <= 1:
            stride = reader.integer(step[0], "the step") if step else 1
            return _range(reader.expression(start), reader.expression(stop), stride)
        case "series", [f, ast.Name() as y, order]:
            return _series(reader, f, y, reader.integer(order, "the order"))
    raise notation.Ambiguous(f"these are not the arguments of {name}", f"write {FUNCTIONS[name]}")


def _range(start: Expr, stop: Expr, step: int) -> Expr:
    count = op.add(
        *(op.scaled(step, term) for term in op.summands(stop)),
        *(op.scaled(-step, term) for term in op.summands(start)),
    )
    length = op.value_of(count)
    if abs(step) == 1 and isinstance(count.op, op.SizeOf):
        return op.add(start, op.scaled(step, op.arange(count.op.name)))
    if abs(step) == 1 and length is not None and length >= 1 and length.denominator == 1:
        return op.add(start, op.scaled(step, op.arange(int(length))))
    raise notation.Ambiguous("this range's length is not one of the sizes", f"write {FUNCTIONS['arange']}")


def _series(reader: Reader, f: ast.expr, y: ast.Name, order: int) -> Expr:
    value = reader.expression(y)
    variable = stand_in(f"{y.id} in a series", value)
    if isinstance(f, ast.Name) and f.id in _UNARY and f.id not in reader.names:
        function = _UNARY[f.id](variable)
    else:
        function = reader.with_name(y.id, variable).expression(f)
    if not varying(function, variable):
        raise HebbflowError(f"the function does not vary with {y.id}")
    return substitute(taylor(function, variable, order), {variable: value})
