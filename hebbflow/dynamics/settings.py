"""The values of a rule's parameters and starts: its defaults, and what the user sets in their place."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hebbflow.dynamics.values import as_matrices, as_numbers, checked, split_entry, with_entry
from hebbflow.errors import HebbflowError, nearest, suggestion
from hebbflow.symbolic.declarations import Declaration, eigenvalue_index
from hebbflow.symbolic.rule import Rule
from hebbflow.symbolic.tree import Array, Expr, Sizes

Evaluate = Callable[[Expr, Mapping[str, Array]], Array]
"""The value of an expression in the input, given the parameters that it uses."""


@dataclass(frozen=True, eq=False)
class Settings:
    """Whole values, as expressions or as arrays (..., rows, columns), and then single entries (...)."""

    rule: Rule
    sizes: Sizes
    wholes: Mapping[str, Expr | Array]
    entries: Mapping[tuple[str, tuple[int, ...]], Expr | Array]

    @staticmethod
    def of(rule: Rule, sizes: Sizes) -> Settings:
        defaults = {name: entry.default for name, entry in rule.declared.items() if entry.default is not None}
        return Settings(rule, sizes, defaults, {})

    def updated(self, given: Mapping[str, Any]) -> Settings:
        """With values set by name, or by entry as in "D[0, 0]". A value is numbers, or a text."""
        wholes, entries = dict(self.wholes), dict(self.entries)
        for key, value in given.items():
            name, index = split_entry(key)
            entry = self._declaration(name)
            if isinstance(value, str):
                value = self.rule.value(entry.name, value, whole=index is None)
            elif index is None:
                value = as_matrices(entry, value, self.sizes)
            else:
                value = as_numbers(value, key)
            if index is None:
                wholes[entry.name] = value
                entries = {
                    place: item
                    for place, item in entries.items()
                    if place not in self.entries or place[0] != entry.name
                }
            else:
                entries[entry.name, index] = value
        return replace(self, wholes=wholes, entries=entries)

    def mapped(self, change: Callable[[Array, int], Array]) -> Settings:
        """With each array changed. `change` is told how many of its last axes are not batch axes."""
        wholes = {name: v if isinstance(v, Expr) else change(v, 2) for name, v in self.wholes.items()}
        entries = {place: v if isinstance(v, Expr) else change(v, 0) for place, v in self.entries.items()}
        return replace(self, wholes=wholes, entries=entries)

    def values(self, names: list[str], evaluate: Evaluate, known: Mapping[str, Array]) -> dict[str, Array]:
        """These names' values, and `known`. A known value stands in where there is no whole one."""
        fallback = {name: known[name] for name in names if name in known}
        done = {name: value for name, value in known.items() if name not in names}

        def number(value: Expr | Array, path: tuple[str, ...]) -> Array:
            if not isinstance(value, Expr):
                return value
            used = {name: resolve(name, path) for name in sorted(value.symbols & self.rule.declared.keys())}
            return evaluate(value, used)

        def resolve(name: str, path: tuple[str, ...]) -> Array:
            if name in path:
                raise HebbflowError(f"{name} is set in terms of itself: {' from '.join([*path, name])}")
            if name not in done:
                entry, whole = self.rule.declared[name], self.wholes.get(name, fallback.get(name))
                if whole is None:
                    raise HebbflowError(self._unset(entry))
                value = checked(entry, number(whole, (*path, name)), self.sizes)
                for (owner, index), item in self.entries.items():
                    if owner == name:
                        item = number(item, (*path, name))[..., 0, 0] if isinstance(item, Expr) else item
                        value = with_entry(entry, value, index, item, self.sizes)
                done[name] = value if value.ndim > 2 else as_numbers(value, name)
            return done[name]

        for name in names:
            resolve(name, ())
        return done

    def _declaration(self, name: str) -> Declaration:
        for state in self.rule.states:
            if name == f"{state.name}0":
                return state
        if name in self.rule.declared:
            return self.rule.declared[name]
        if name == "eta":
            raise HebbflowError("eta is the rate, not a parameter: give it as --eta, or eta=")
        if name in ("Q", "n", "m") or eigenvalue_index(name) is not None:
            raise HebbflowError(f"{name} is not a parameter: it follows from the input and from -m")
        raise HebbflowError(
            f"the rule has no parameter or state {name}. {suggestion(name, self.rule.declared)}"
        )

    def _unset(self, entry: Declaration) -> str:
        match = nearest(
            entry.name, [name for name in self.rule.names if name in self.wholes or name in self.rule.updates]
        )
        return (
            f"the parameter {entry.name} has no value: give it with --set {entry.name}=..., "
            f"with params=, or in the rule as {entry} = ..."
            + (f" (or did you mean {match}?)" if match else "")
        )
