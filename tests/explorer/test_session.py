"""Sessions and their workers, without a browser."""

import asyncio
import operator
import os
import time

import pytest

import hebbflow as hf
from hebbflow.explorer import workers
from hebbflow.explorer.outline import settle
from hebbflow.explorer.scene import Scene
from hebbflow.explorer.session import Session
from hebbflow.explorer.views import View

ROWS = b"p,q\n1,0\n-1,0\n0,4\n0,-4\n"


def visit(scene, steps):
    async def run():
        session = Session(settle(scene))
        try:
            await steps(session)
        finally:
            session.close()

    asyncio.run(run())


def test_a_view_that_does_not_apply_says_why_and_the_others_work():
    async def steps(session):
        session.choose("sliders", form="sdt")
        await session.idle()
        assert {name for name, view in session.views.items() if view.problem} == {"portrait", "convergence"}
        assert "sample" in session.views["convergence"].problem
        assert session.verdict.answer.stability == "stable"
        with pytest.raises(hf.HebbflowError, match="no such file"):
            await session.download("portrait", "png")

    visit(Scene("dw = Q @ w - (w.T @ w) * w", (2.0, 1.0)), steps)


def test_edits_reach_only_the_views_that_they_change():
    async def steps(session):
        def answers():
            return {name: view.answer for name, view in session.views.items()}

        async def changed():
            before = answers()
            await session.idle()
            return {name for name, answer in answers().items() if answer is not before[name]}

        session.refresh()
        await session.idle()
        window = session.views["portrait"].answer.frame.limits
        session.zoom(2)
        assert await changed() == {"portrait"}
        assert session.views["portrait"].answer.frame.limits[0] == pytest.approx(
            [2 * end for end in window[0]]
        )

        session.choose("rule", rule="dw = x ^ 2")
        assert await changed() == set()
        assert "**" in session.problems["rule"]

        for value in range(1, 101):
            session.move({"lambda1": 2 + value / 100})
        made = session.edits_made
        await session.idle()
        assert (session.edits_made - made, session.scene.spectrum) == (1, (3, 1))

        frame = session.views["stability"].answer.frame
        await session.click("stability", *(frame.origin + [3.5, 0.5] @ frame.steps))
        await session.idle()
        assert session.scene.spectrum == (3.5, 0.5)
        assert (await session.download("stability", "svg"))[1].startswith(b"<?xml")

    visit(Scene("oja", (2.0, 1.0)), steps)


def test_uploads_and_a_rule_for_other_sizes(tmp_path):
    folders = []

    async def steps(session):
        session.refresh = lambda: None

        async def problem(group):
            await session.idle()
            return session.problems.get(group)

        session.use_upload(str(tmp_path / "rows.csv"), ROWS + b",1\n")
        assert "rows.csv" in await problem("input")
        assert str(session.upload.folder) not in session.problems["input"]
        assert session.scene.data is None
        session.read_with(drop_missing=True)
        assert await problem("input") is None
        assert session.outline.variables == {"lambda1": 8, "lambda2": 0.5}
        folders.append(session.upload.folder)

        for name, content, cause in [
            ("..", ROWS, "rename"),
            ("a", None, "at most"),
            ("a", b"\0", "not text"),
        ]:
            session.use_upload(name, content)
            assert cause in await problem("input")
        session.use_embedded(str(folders[0] / "rows.csv"))
        assert "no data called" in await problem("input")

        session.choose("rule", rule="D: diagonal(m) = [1, 2, 3]\ndW = Q @ W - W @ D")
        assert "m = 2" in await problem("rule")
        session.choose("sizes", m=3)
        assert await problem("rule") is None
        assert session.outline.variables["D[2,2]"] == 3

    visit(Scene("oja"), steps)
    assert not folders[0].exists()
    assert not any(tmp_path.iterdir())


def test_stale_work_is_stopped_and_a_failure_is_survived(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 0.01)

    async def steps():
        view = View(operator.call, lambda: None)

        async def answer(*question):
            view.ask(*question)
            await view.task
            return view.answer or view.problem

        first = await answer(os.getpid)
        view.ask(time.sleep, 3600)
        await asyncio.sleep(0)  # lets the call begin
        assert await answer(os.getpid) != first
        assert "cut short" in await answer(os._exit, 1)
        assert "ZeroDivisionError" in await answer(divmod, 1, 0)
        assert await answer(abs, -2) == 2
        view.close()

    asyncio.run(steps())
