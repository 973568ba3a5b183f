"""A rule with its nonlinearities replaced by their Taylor expansions in y."""

from __future__ import annotations

import ast
import math

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging.degrees import degree
from hebbflow.symbolic.language.rules import RuleReader, read_rule, title_line
from hebbflow.symbolic.language.source import Source
from hebbflow.symbolic.printing import text
from hebbflow.symbolic.rule import Rule
from hebbflow.symbolic.taylor import acts_by_element, require_order, stand_in, taylor, varying
from hebbflow.symbolic.tree import Expr, substitute, walk


def expand_rule(rule: Rule, order: int) -> Rule:
    """A definition that is a function of y alone is expanded whole; elsewhere each function is."""
    require_order(order)
    y = stand_in("y", rule.output or op.X)
    lines = RuleReader(Source(rule.text))
    reader = lines.reader.with_name("y", y) if rule.output else lines.reader
    written = [title_line(rule, f"expanded to order {order}")]
    earlier: dict[str, Expr] = {}
    for statement in lines.statements:
        line = ast.get_source_segment(lines.source.text, statement) or ""
        match statement:
            case ast.Expr():
                continue
            case ast.Assign(targets=[ast.Name(id=name)]) if name in lines.reader.definitions:
                value = reader.expression(statement.value)
                whole = name in rule.definitions and op.X not in walk(value) and acts_by_element(value, y)
                with lines.source.pointing_at(statement.value):
                    if whole and varying(value, y) and _degree(value, y) > max(order, 1):
                        expanded = taylor(value, y, order)
                    else:
                        expanded = _expand_functions(value, y, order)
                if expanded is not value:
                    line = f"{name} = {text(expanded, earlier)}"
                if name != "y":
                    reader.names[name] = earlier[name] = expanded
        written.append(line)
    return read_rule("\n".join(_without_unused(written, rule)) + "\n", f"{rule.name}-series-{order}")


def _expand_functions(expr: Expr, y: Expr, order: int) -> Expr:
    """Each outermost function of y, or else of a linear map of x, as in y = tanh(w.T @ x)."""

    def variables(node: Expr) -> list[Expr]:
        inner = node.args[1] if isinstance(node.op, op.Div) else node
        is_curved = (
            isinstance(node.op, op.Function | op.Pow | op.Norm | op.Inv) and _degree(node, y) == math.inf
        )
        if inner is node and not is_curved:
            return []
        if varying(inner, y):
            return [y]
        return list(
            filter(_is_linear_map, walk(inner, skip=lambda p: _is_linear_map(p) or "x" not in p.symbols))
        )

    expansions = {}
    for node in walk(expr, skip=lambda node: bool(variables(node))):
        match variables(node):
            case [variable]:
                expansions[node] = taylor(node, variable, order)
            case [_, *_]:
                raise HebbflowError("a series expands in one output: name it in a line y = ...")
    return substitute(expr, expansions)


def _degree(node: Expr, y: Expr) -> float:
    """In the input, which y stands for too if it depends on it, and else in y."""
    return degree(node, "x" if "x" in y.symbols else "y")


def _is_linear_map(node: Expr) -> bool:
    return isinstance(node.op, op.MatMul) and degree(node) == 1


def _without_unused(lines: list[str], rule: Rule) -> list[str]:
    """Leave out the definitions that only a replaced line used."""
    needed = {"y"}
    kept = []
    for line in reversed(lines):
        statement = ast.parse(line).body[0]
        names = [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]
        if not (isinstance(statement, ast.Assign) and names[0] in rule.definitions.keys() - needed):
            needed.update(names)
            kept.append(line)
    return kept[::-1]
