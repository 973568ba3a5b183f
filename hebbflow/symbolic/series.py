"""A rule with its nonlinearities replaced by their Taylor expansions in y."""

from __future__ import annotations

import ast

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging.degrees import degree
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.language.rules import RuleReader, read_rule
from hebbflow.symbolic.language.source import Source
from hebbflow.symbolic.printing import text
from hebbflow.symbolic.rule import Rule
from hebbflow.symbolic.taylor import acts_by_element, taylor
from hebbflow.symbolic.tree import Expr, substitute, walk


def expand_rule(rule: Rule, order: int) -> Rule:
    """A definition that is a function of y alone is expanded whole; elsewhere each function of y is."""
    if rule.output is None:
        raise HebbflowError("a series expands in the output, and the rule has no line y = ...")
    y = op.symbol("y", Kind.general(rule.output.shape))
    taylor(y, y, order)  # refuses an order past the limit, even if there is nothing to expand
    lines = RuleReader(Source(rule.text))
    reader = lines.reader.with_name("y", y)
    title = f"{(rule.title or rule.name).rstrip('.')}, expanded to order {order}."
    written = [ast.unparse(ast.Module([ast.Expr(ast.Constant(title))], []))]
    earlier: dict[str, Expr] = {}
    for statement in lines.statements:
        line = ast.get_source_segment(lines.source.text, statement) or ""
        match statement:
            case ast.Expr():
                continue
            case ast.Assign(targets=[ast.Name(id=name)]) if name in reader.definitions:
                value = reader.expression(statement.value)
                whole = name in rule.definitions and "x" not in value.symbols and acts_by_element(value, y)
                with lines.source.pointing_at(statement.value):
                    if whole and degree(value, "y") > max(order, 1):
                        expanded = taylor(value, y, order)
                    else:
                        expanded = _expand_functions(value, y, order)
                if expanded is not value:
                    line = f"{name} = {text(expanded, earlier)}"
                reader.names[name] = earlier[name] = expanded
        written.append(line)
    return read_rule("\n".join(_without_unused(written, rule)) + "\n", f"{rule.name}-series-{order}")


def _expand_functions(expr: Expr, y: Expr, order: int) -> Expr:
    def is_nonlinearity(node: Expr) -> bool:
        match node.op:
            case op.Div():
                return "y" in node.args[1].symbols
            case op.Function() | op.Pow() | op.Norm() | op.Inv():
                return "y" in node.symbols and degree(node, "y") == float("inf")
        return False

    def is_settled(node: Expr) -> bool:
        return is_nonlinearity(node) or degree(node, "y") < float("inf")

    outermost = filter(is_nonlinearity, walk(expr, skip=is_settled))
    return substitute(expr, {node: taylor(node, y, order) for node in outermost})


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
