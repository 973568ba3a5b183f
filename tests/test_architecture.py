import ast
import subprocess
import sys
from pathlib import Path

import pytest

import hebbflow as hf

PACKAGE = Path(hf.__file__).parent
LAYERS = {
    "errors": 0,
    "files": 0,
    "results": 0,
    "symbolic": 1,
    "dynamics": 2,
    "figures": 3,
    "papers": 4,
    "explorer": 5,
    "cli": 6,
}
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE)


def test_imports_run_one_way():
    upwards = []
    for path in MODULES:
        own = LAYERS[path.relative_to(PACKAGE).parts[0]]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom | ast.Import):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for parts in ((prefix + alias.name).split(".") for alias in node.names):
                    # The package's own front door leads to every layer up to the papers.
                    if parts[0] == "hebbflow" and LAYERS.get("".join(parts[1:2]), LAYERS["papers"]) > own:
                        upwards.append((path.name, ".".join(parts)))
    assert not upwards


def test_no_text_is_run_as_code():
    forbidden = {"eval", "exec", "sympify", "parse_expr", "lambdify"}
    calls = [
        (path.name, node.lineno)
        for path in MODULES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and (
            getattr(node.func, "id", None) in forbidden
            or getattr(node.func, "attr", None) in forbidden - {"eval"}
        )
    ]
    assert not calls


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "scipy", "sympy", "matplotlib"}),
        (["run", "oja", "--spectrum", "2,1"], {"sympy", "matplotlib", "llvmlite", "sklearn", "duckdb"}),
    ],
)
def test_heavy_imports_are_lazy(arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hebbflow", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_every_public_name_loads():
    assert all(callable(getattr(hf, name)) for name in hf.__all__)
