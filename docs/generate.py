"""Writes the pages of the manual that come from the package itself: python docs/generate.py"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import typer

import hebbflow as hf
from hebbflow.cli import application
from hebbflow.results import jsonable

GENERATED = "<!-- Written by docs/generate.py from the package. Edit the source, and run that again. -->"
INTERNAL = {"value", "draw", "with_eigenvalues"}
"""Methods that only hebbflow's own modules call."""
INHERITED = {"field", "jacobian"}
JSON_KEYS = """\
| Command | Keys, among others |
|---|---|
| `reproduce` | `claims`: [{`id`, `verdict`, `statement`, `evidence`, `correction`}] |
| `rules`, `show` | `rules`: [{`name`}]; `averaged`, as text in the language |
| `check` | `steps`: [{`label`, `verdict`}] |
| `compare` | `relation`, `rates`, `remainder` |
| `run` | `status`, `learned`, `found`, `t`, `state`, `direction_cosine`; with `--runs`, `statuses` |
| `fixed-points` | `fixed_points`: [{`state`, `stability`, `dimension`, `eigenvalues`}] |
| `conditions` | `condition`, as text in the language |
| `branch` | `bifurcations`: [{`value`, `kind`}], in the order met |
| `sweep` | `counts`; `claim`: {`sufficient`, `necessary`, `counterexamples`} |
| `fit` | `normal`, `offset` |
| `potential` | `potential`, `explained`, `recalled` |"""


def catalogue() -> Iterator[str]:
    yield "# The catalogue"
    yield (
        "Each rule is one file in `hebbflow/rules/`, in the [language](language.md), and its average is "
        "derived from that text. [Conditions](conditions.md) has their stability. The attributions are the "
        "usual ones; outside the four [sources](sources.md) they were not checked against the originals."
    )
    rules = [hf.rule(name) for name in hf.catalogue()]
    rows = [f"| [{rule.name}](#{rule.name}) | {rule.title} | {rule.learns or ''} |" for rule in rules]
    yield "\n".join(["| Name | Rule | Learns |", "|---|---|---|", *rows])
    for rule in rules:
        yield f"## {rule.name}\n\n```rule\n{rule.text.strip()}\n```\n\n```math\n{rule.averaged.latex()}\n```"


def commands() -> Iterator[str]:
    group: Any = typer.main.get_command(application())
    options = {name: list(map(_option, command.params)) for name, command in group.commands.items()}
    shared = [row for row in options["rates"] if row in options["run"] and row.startswith("| `-")]
    yield "# Commands"
    yield (
        "Results go to standard output, and progress and notes to standard error. The exit status is 0 for "
        "an answer (divergence is one), 1 when `check` leaves a step refuted or undecided, and 2 for bad "
        "input. A file is written whole or not at all."
    )
    yield (
        "`--json` prints one object, with `format`: 1. A state is {name: value}, with a scalar as a number, "
        "a vector as a flat list and a matrix as a list of rows. An eigenvalue is [re, im], and a value that "
        "is not finite is null."
    )
    yield JSON_KEYS
    yield "## Common options\n\nGive one input: `--spectrum`, `--covariance` or [`--data`](data.md)."
    yield _options(shared)
    for name, command in group.commands.items():
        common = set(shared) <= set(options[name])
        yield f"## {name}\n\n{inspect.cleandoc(command.help)}" + "\n\nIt takes the common options." * common
        yield _options([row for row in options[name] if not (common and row in shared)])


def _option(option: Any) -> str:
    named = option.opts[0].startswith("-")
    words = ["/".join(option.opts + option.secondary_opts)] * named + [option.metavar] * bool(option.metavar)
    default = f" [default: {option.default}]" if option.default else ""
    cells = f"`{' '.join(words) or option.name.upper()}`", f"{option.help or ''}{default}"
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _options(rows: list[str]) -> str:
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows])


def api() -> Iterator[str]:
    yield "# Python"
    yield (
        "`import hebbflow as hf`. Bad input raises `hf.HebbflowError`, a `ValueError`. Samples are rows, and "
        "randomness goes through `rng=`. Each topic's page describes its results' fields."
    )
    yield (
        "Every result prints as a summary and displays in a notebook. `to_dict()` gives what `--json` "
        "prints. Those that are tables have `save(path)` (.csv or .npz) and `to_pandas()`, and runs and "
        "sweeps have `to_xarray()`; the last two need the extra `export`. `hf.plot(result, ax=ax)` draws "
        "into your own subplots."
    )
    for name in hf.__all__:
        public = getattr(hf, name)
        if public in (hf.HebbflowError, hf.Rule):  # neither is made by users
            yield f"## hf.{name}\n\n{inspect.getdoc(public)}"
        else:
            yield f"## hf.{name}\n\n{_call(f'hf.{name}', public)}"
        for method, function in inspect.getmembers(public, callable) if inspect.isclass(public) else ():
            if not method.startswith("_") and method in (vars(public).keys() | INHERITED) - INTERNAL:
                yield f"### {name}.{method}\n\n{_call(method, function)}"


def _call(name: str, function: Callable[..., Any]) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty, default=jsonable(parameter.default))
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "model")
    ]
    return f"`{name}{inspect.Signature(parameters)}`\n\n{inspect.getdoc(function) or ''}".strip()


def pages() -> dict[Path, str]:
    return {
        Path(__file__).with_name(f"{page.__name__}.md"): "\n\n".join([*page(), GENERATED]) + "\n"
        for page in (catalogue, commands, api)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
