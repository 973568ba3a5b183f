"""A rule in other variables: each old state is a new one times constant factors."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic import printing, tree
from hebbflow.symbolic.declarations import RESERVED, Declaration, eigenvalue
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.language import LanguageError, Reader, Source
from hebbflow.symbolic.language.rules import read_rule, title_line
from hebbflow.symbolic.rule import Rule
from hebbflow.symbolic.tree import Expr, describe

_FORM = "write the old state as constant factors times the new one, as in W = V @ D or w = 2 * v"


@dataclass(frozen=True)
class Change:
    """old = value, an expression in the new state."""

    old: Declaration
    new: Declaration
    value: Expr

    def path(self) -> Iterator[tuple[Expr, int]]:
        """From the value down to the new state: each node, and which of its arguments leads on."""
        node = self.value
        while node is not self.new.symbol:
            places = [place for place, arg in enumerate(node.args) if self.new.name in arg.symbols]
            if len(places) != 1:
                raise HebbflowError(f"{self.new.name} must appear just once: {_FORM}")
            yield node, places[0]
            node = node.args[places[0]]

    def undone(self, old: Expr, *, velocity: bool) -> Expr:
        """The new state that gives this old one, or the new velocity, which no constant offset affects."""
        for node, place in self.path():
            others = node.args[:place] + node.args[place + 1 :]
            if node.args[place].is_scalar and not node.is_scalar:
                raise HebbflowError(f"this cannot be solved for {self.new.name}: {_FORM}")
            match node.op:
                case op.Transpose():
                    old = op.transpose(old)
                case op.Add():
                    old = old if velocity else op.sub(old, op.add(*others))
                case op.Mul() if not others[0].is_diagonal:
                    old = op.div(old, others[0])
                case op.Div() if place == 0:
                    old = op.mul(old, others[0])
                case op.MatMul() if others[0].is_square:
                    undo = others[0].args[0] if isinstance(others[0].op, op.Inv) else op.inv(others[0])
                    old = op.matmul(undo, old) if place else op.matmul(old, undo)
                case _:
                    raise HebbflowError(f"this cannot be solved for {self.new.name}: {_FORM}")
        return old

    @property
    def keeps_directions(self) -> bool:
        """Whether each column is only scaled."""
        return all(
            (isinstance(node.op, op.Mul | op.Div) and node.args[1 - place].is_scalar)
            or (isinstance(node.op, op.MatMul) and place == 0 and node.args[1].is_diagonal)
            for node, place in self.path()
        )

    def declaration(self) -> Declaration:
        """The new state, starting where the old one did unless that was at random."""
        start, kind = self.old.default, self.old.kind
        if start is None and kind.name in ("scalar", "symmetric", "diagonal"):
            start = op.eye(kind.shape[0])
        if self.new.default is not None or start is None:
            return self.new
        return Declaration(self.new.name, self.new.kind, self.undone(start, velocity=False))


def substitute(rule: Rule, text: str) -> Rule:
    """The rule after a change of variables such as "W = V @ inv(sqrt(D))".

    The text has one such line for each state that changes, after any declarations of new parameters.
    """
    source = Source(text, "the substitution")
    declared, changes = _read(rule, source)
    replacements: dict[Expr, Expr] = {}
    for change in changes.values():
        replacements[change.old.symbol] = change.value
        replacements[change.old.start] = tree.substitute(change.value, {change.new.symbol: change.new.start})

    def changed(expr: Expr) -> Expr:
        return tree.substitute(expr, replacements)

    typed = ", ".join(f"{name} = {printing.text(change.value)}" for name, change in changes.items())
    lines = [title_line(rule, f"with {typed}")]
    # Without an output, what is learned is read from the first state's columns.
    first = changes.get(rule.states[0].name)
    if rule.learns and (rule.output is not None or first is None or first.keeps_directions):
        lines.append(f'learns = "{rule.learns}"')
    if not rule.center:
        lines.append("center = False")
    states = [changes[old.name].declaration() if old.name in changes else old for old in rule.states]
    parameters = [entry for entry in declared.values() if all(entry.name != new.name for new in states)]
    lines += [entry.text() for entry in (*rule.parameters, *parameters, *states)]
    output = {} if rule.output is None else {"y": changed(rule.output)}
    lines += [f"y = {printing.text(value)}" for value in output.values()]
    for old, new in zip(rule.states, states, strict=True):
        update = changed(rule.updates[old.name])
        update = changes[old.name].undone(update, velocity=True) if old.name in changes else update
        lines.append(f"d{new.name} = {printing.text(update, output)}")
    if rule.rate is not None:
        lines.append(f"eta = {printing.text(changed(rule.rate), output)}")
    return read_rule("\n".join(lines) + "\n", f"{rule.name}-substituted", "the rule after the substitution")


def _read(rule: Rule, source: Source) -> tuple[dict[str, Declaration], dict[str, Change]]:
    states = {state.name: state for state in rule.states}
    taken = {*RESERVED, *rule.names, "y"}
    constants = {"Q": op.Q, **{entry.name: entry.symbol for entry in rule.parameters}}
    declared: dict[str, Declaration] = {}
    changes: dict[str, Change] = {}
    for statement in source.statements():
        reader = Reader(source, constants | {name: entry.symbol for name, entry in declared.items()})
        match statement:
            case ast.AnnAssign(target=ast.Name(id=name) as target):
                if name in taken or name in declared:
                    raise source.error(target, f"{name} is taken", "choose another name")
                entry = declared[name] = Declaration(name, reader.kind(statement.annotation))
                if statement.value is not None:
                    with source.pointing_at(statement.value):
                        default = entry.fitted(reader.expression(statement.value))
                    declared[name] = Declaration(name, entry.kind, default)
            case ast.Assign(targets=[ast.Name(id=name)]) if name in states and name not in changes:
                with source.pointing_at(statement.value):
                    changes[name] = _change(states[name], statement.value, reader, declared, taken)
                taken.add(changes[name].new.name)
            case _:
                mend = f"put one of the states ({', '.join(states)}) on the left, once: {_FORM}"
                raise source.error(statement, "this is not a change of variables", mend)
    if not changes:
        raise HebbflowError(f"the substitution changes no state: {_FORM}")
    return declared, changes


def _change(
    old: Declaration, node: ast.expr, reader: Reader, declared: dict[str, Declaration], taken: set[str]
) -> Change:
    """The new state is the one name that is not known, or else the last declared one that is used."""
    called = {call.func for call in ast.walk(node) if isinstance(call, ast.Call)}
    used = {name.id: name for name in ast.walk(node) if isinstance(name, ast.Name) and name not in called}
    fresh = [
        name for name in used if name not in (*reader.names, *reader.sizes) and not eigenvalue(used[name])
    ]
    for name in used:
        if name in taken and (name in fresh or name in declared):
            raise reader.source.error(
                used[name], f"{name} is not a constant, nor a new name", f"{_FORM}, with a name of its own"
            )
    if len(fresh) > 1:
        raise reader.source.error(
            node,
            f"{' and '.join(fresh)} are all new, and only one can be the new state",
            "declare each parameter first, as in c: scalar = 2; w = c * v",
        )
    candidates = [declared[name] for name in declared if name in used][-1:]
    if fresh:
        kinds = [old.kind, Kind.general(old.kind.shape[::-1])]  # the second serves W = V.T
        candidates = [Declaration(fresh[0], kind) for kind in kinds]
    faults = [reader.source.error(node, "this names no new state", _FORM)]
    for new in candidates:
        try:
            names = {**reader.names, new.name: new.symbol}
            value = Reader(reader.source, names, unknown=eigenvalue).expression(node)
        except LanguageError as error:
            faults.append(error)
            continue
        if value.shape == old.kind.shape:
            change = Change(old, new, value)
            change.undone(old.symbol, velocity=True)  # refuses what cannot be solved
            return change
        problem = f"{old.name} is {describe(old.kind.shape)}, and this is {describe(value.shape)}"
        faults.append(reader.source.error(node, problem))
    raise faults[min(1, len(faults) - 1)]
