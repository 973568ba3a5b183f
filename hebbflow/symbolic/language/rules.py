"""Reading a rule's statements: settings, declarations, definitions and updates."""

from __future__ import annotations

import ast

import numpy as np

from hebbflow.errors import HebbflowError, nearest
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.declarations import (
    IMPLICIT_STATES,
    RESERVED,
    STEP,
    Declaration,
    eigenvalue,
    eigenvalue_index,
)
from hebbflow.symbolic.evaluation import Program
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.language.reader import Reader
from hebbflow.symbolic.language.source import Source
from hebbflow.symbolic.rule import Learns, Rule
from hebbflow.symbolic.tree import Expr, describe, walk

TRIAL_SIZES = {"n": 5, "m": 4}
"""Where an update's kind is tried on random values. Indices in the rule raise them."""


def read_rule(text: str, name: str = "rule", origin: str = "") -> Rule:
    return RuleReader(Source(text, origin)).rule(name)


def title_line(rule: Rule, change: str) -> str:
    """The first line of a rule that is made from this one."""
    title = f"{(rule.title or rule.name).rstrip('.')}, {change}."
    return ast.unparse(ast.Module([ast.Expr(ast.Constant(title))], []))


class RuleReader:
    """Reads a rule's lines in order. Each name is assigned once, before use."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.statements = source.statements()
        self.reader = Reader(source, {"x": op.X, "Q": op.Q}, unknown=self._undeclared)
        self.title = ""
        self.learns: Learns | None = None
        self.center = True
        self.rate: Expr | None = None
        self.declared: dict[str, Declaration] = {}
        self.definitions: dict[str, Expr] = {}
        self.updates: dict[str, Expr] = {}
        self._lines: dict[str, tuple[ast.Name, ast.expr | None]] = {}
        self._first_use: dict[str, ast.Name] = {}
        plain = [line.targets[0] for line in self.statements if isinstance(line, ast.Assign)]
        annotated = [line.target for line in self.statements if isinstance(line, ast.AnnAssign)]
        self._assigned = {target.id for target in plain if isinstance(target, ast.Name)}
        known = {*IMPLICIT_STATES, *(target.id for target in annotated if isinstance(target, ast.Name))}
        self._states = {name for name in known if f"d{name}" in self._assigned}
        for index, statement in enumerate(self.statements):
            self._read(statement, first=index == 0)
        self._check_whole()

    def rule(self, name: str) -> Rule:
        states = tuple(self.declared[state] for state in self.declared if state in self.updates)
        return Rule(
            name=name,
            title=self.title,
            text=self.source.text,
            states=states,
            parameters=tuple(entry for entry in self.declared.values() if entry not in states),
            definitions=self.definitions,
            updates={state.name: self.updates[state.name] for state in states},
            learns=self.learns,
            center=self.center,
            rate=self.rate,
        )

    def _read(self, statement: ast.stmt, first: bool) -> None:
        match statement:
            case ast.Expr(value=ast.Constant(value=str() as title)) if first:
                self.title = " ".join(title.split()).encode(errors="replace").decode()
            case ast.AnnAssign(target=ast.Name() as target):
                self._claim(target, statement.value)
                self._declare(target, statement.annotation, statement.value)
            case ast.Assign(targets=[ast.Name(id="learns" | "center" | "eta") as target]):
                self._claim(target, statement.value, setting=True)
                self._set(target.id, statement.value)
            case ast.Assign(targets=[ast.Name() as target]):
                self._claim(target, statement.value)
                self._assign(target, statement.value)
            case ast.AugAssign():
                raise self.source.error(
                    statement, "a name is assigned once", "write dw = ..., without the rate"
                )
            case ast.Assign():
                raise self.source.error(
                    statement, "one plain name goes left of =", "write dw = ... or y = ..."
                )
            case _:
                raise self.source.error(
                    statement, "a rule's line is NAME = ... or NAME: KIND", "write an update as dw = ..."
                )

    def _claim(self, target: ast.Name, value: ast.expr | None, setting: bool = False) -> None:
        name = target.id
        meaning = RESERVED.get(name) or ("an eigenvalue of Q" if eigenvalue_index(name) is not None else None)
        if name.endswith("0") and name[:-1] in self._states:
            meaning = f"the start of {name[:-1]}"
        if name in self._lines:
            raise self.source.error(target, f"{name} is assigned twice", "give each value a name of its own")
        if not setting and (meaning or name in ("learns", "center")):
            raise self.source.error(
                target, f"{name} is reserved for {meaning or 'a setting'}", "choose another name"
            )
        if name in self._first_use:
            raise self.source.error(self._first_use[name], f"{name} is used before it is assigned")
        self._lines[name] = target, value

    def _declare(self, target: ast.Name, annotation: ast.expr, value: ast.expr | None) -> None:
        entry = Declaration(target.id, self.reader.kind(annotation))
        if entry.kind.name == "orthonormal":
            raise self.source.error(annotation, "orthonormal is a kind for derivations", "write matrix(n, m)")
        if value is not None:
            default = self.reader.expression(value)
            self._forbid(value, default, {"x", "k", *self._states, *self._starts()}, "a start or a default")
            with self.source.pointing_at(value):
                entry = Declaration(entry.name, entry.kind, entry.fitted(default))
        self._enter(entry)

    def _enter(self, entry: Declaration) -> Expr:
        self.declared[entry.name] = entry
        self.reader.names[entry.name] = entry.symbol
        return entry.symbol

    def _set(self, name: str, value: ast.expr) -> None:
        literal = value.value if isinstance(value, ast.Constant) else None
        if name == "learns":
            if literal not in list(Learns):
                raise self.source.error(
                    value, "learns is one of " + ", ".join(f'"{goal}"' for goal in Learns)
                )
            self.learns = Learns(str(literal))
        elif name == "center":
            if not isinstance(literal, bool):
                raise self.source.error(value, "center is True or False")
            self.center = literal
        else:
            self.rate = self.reader.expression(value)
            if not self.rate.is_scalar:
                raise self.source.error(value, f"a rate is a scalar, and this is {describe(self.rate.shape)}")
            self._forbid(value, self.rate, {"x"}, "a rate")

    def _assign(self, target: ast.Name, value: ast.expr) -> None:
        state = target.id[1:]
        if target.id in self._states:
            raise self.source.error(
                target, f"{target.id} is a state", f"give its start as {target.id}: KIND = ..."
            )
        expr = self.reader.define(target.id, value)
        if target.id in self._first_use:
            raise self.source.error(self._first_use[target.id], f"{target.id} is used in its own definition")
        if not (target.id.startswith("d") and state in self._states):
            self.definitions[target.id] = expr
            return
        if state not in self.declared:
            if state not in IMPLICIT_STATES:
                raise self.source.error(target, f"{state} must be declared before its update")
            self._undeclared(ast.copy_location(ast.Name(state), target))
        entry = self.declared[state]
        expr = op.zeros(entry.kind.shape) if expr is op.ZERO else expr
        if expr.shape != entry.kind.shape:
            raise self.source.error(
                value,
                f"{state} is {describe(entry.kind.shape)}, and its update is {describe(expr.shape)}",
                "transpose it"
                if expr.shape[::-1] == entry.kind.shape
                else f"change it, or declare {state}: KIND",
            )
        self._forbid(value, expr, {"k", *self._starts()}, "an update", "only a rate may: write eta = ...")
        self.updates[state] = expr

    def _undeclared(self, node: ast.Name) -> Expr:
        name = node.id
        if name == "eta":
            raise self.source.error(node, "eta here would apply the rate twice", "leave the rate out")
        if name == "k":
            return STEP
        if (known := eigenvalue(node)) is not None:
            return known
        if name.endswith("0") and name[:-1] in self._states:
            state = ast.copy_location(ast.Name(name[:-1]), node)
            self.reader.expression(state)
            return self.declared[state.id].start
        self._first_use.setdefault(name, node)
        implicit = IMPLICIT_STATES.get(name) if name in self._states else None
        return self._enter(implicit or Declaration(name, Kind.of("scalar")))

    def _starts(self) -> list[str]:
        return [f"{state}0" for state in self._states]

    def _forbid(
        self, node: ast.expr, expr: Expr, names: set[str], what: str, mend: str | None = None
    ) -> None:
        if found := sorted(expr.symbols & names):
            raise self.source.error(node, f"{what} cannot use {found[0]}", mend)

    def _check_whole(self) -> None:
        for name in self.definitions:
            if name != "y" and name not in self.reader.used:
                raise self.source.error(self._lines[name][0], f"nothing uses {name}", self._meant(name))
        if not self.updates:
            raise HebbflowError("the rule has no update: it needs a line such as dw = y * (x - y * w)")
        for name, update in self.updates.items():
            kind = self.declared[name].kind
            if kind.is_constrained and self._breaks_kind(self.declared[name], update):
                target, value = self._lines[f"d{name}"]
                raise self.source.error(
                    value or target,
                    f"{name} is {kind}, and its update is not",
                    "updates are never projected: use tril(A, -1), diag(A), A - diag(A) or (A + A.T)/2",
                )

    def _meant(self, name: str) -> str:
        """The likely mend for a definition that nothing uses."""
        missing = [f"d{other}" for other in {**IMPLICIT_STATES, **self.declared} if other not in self.updates]
        if name.startswith("d") and name[1:] in self._first_use:
            return f"declare the state, as in {name[1:]}: scalar = 1 or {name[1:]}: vector(m)"
        undeclared = [other for other in self._first_use if other not in self._states]
        match = nearest(name, [*missing, *undeclared, "learns", "center", "eta"])
        return f"did you mean {match}?" if match else "use it or remove it; a state needs a line NAME: KIND"

    def _breaks_kind(self, state: Declaration, update: Expr) -> bool:
        """A sum such as Q M + M Q has a kind that no term has, so the update is tried on random values."""
        nodes = list(walk(update))
        reach = [abs(i) for node in nodes for i in _indices(node.op)]
        sizes = {name: size + min(max(reach, default=0), 200) for name, size in TRIAL_SIZES.items()}
        rng = np.random.default_rng(0)
        rows = rng.normal(size=(3, sizes["n"])), np.full(3, 1 / 3)
        program = Program([update], sizes, rows=rows)
        symbols = [node.op for node in nodes if isinstance(node.op, op.Symbol)]
        for low in (-1.0, 0.1):  # the positive values serve roots and logarithms
            values = {
                s.name: s.kind.fill(rng.uniform(low, 1, len(s.kind.free_entries(sizes)[0])), sizes)
                for s in symbols
            }
            (value,) = program(values)
            if np.isfinite(value).all() and np.abs(value).max() > 1e-12 and state.kind.excludes(value, sizes):
                return True
        return False


def _indices(operation: object) -> tuple[int, ...]:
    match operation:
        case op.Entry(row, column):
            return row, column
        case op.Unit(_, index):
            return (index,)
        case op.Mask(low, high):
            return low or 0, high or 0
    return ()
