"""The manual and the examples run, and print what they say that they print."""

import doctest
import json
import re
import runpy
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

import hebbflow as hf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
"""A fenced block: its language, the file that the reader is told to save it as, and its text."""
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs(page, cli):
    names = {}
    for language, file, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file:
            Path(file).write_text(text, encoding="utf-8")
        if language == "python":
            Path("block.py").write_text(text, encoding="utf-8")
            names = runpy.run_path("block.py", names)
        elif language == "rule":
            assert hf.rule(text).averaged
        elif language == "derivation":
            assert "undecided" not in [step.verdict for step in hf.check(text).steps]
        elif language == "console":
            for command, shown in re.findall(r"^\$ hebbflow (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                done = cli(*shlex.split(command))
                assert done.code in (0, 1), f"{command}: {done.err}"
                printed = (done.out, done.err + done.out, done.out + done.err)
                matches = (doctest.OutputChecker().check_output(shown, got, LOOSELY) for got in printed)
                assert not shown.strip() or any(matches), f"{command} printed:\n{done.out}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(ROOT / "docs" / "generate.py")["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run python docs/generate.py"


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_an_example_prints_or_draws(script, capsys, tmp_path):
    runpy.run_path(script, run_name="__main__")
    assert capsys.readouterr().out or list(tmp_path.glob("*.png"))


def test_the_notebook_runs():
    cells = json.loads((ROOT / "examples" / "tour.ipynb").read_text(encoding="utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    Path("tour.py").write_text(code, encoding="utf-8")
    assert runpy.run_path("tour.py")["run"].learned is False
