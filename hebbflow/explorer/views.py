"""A view that follows the latest question put to it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from hebbflow.errors import HebbflowError
from hebbflow.explorer.workers import Worker

T = TypeVar("T")


class View(Generic[T]):
    """It has an `answer` or else a `problem`, which is to an earlier question while it is `busy`.

    It leaves the processor to a busy `leader`, for `lead` seconds at most.
    """

    def __init__(
        self,
        function: Callable[..., T],
        changed: Callable[[], None],
        leader: View[Any] | None = None,
        lead: float = 0,
    ) -> None:
        self.answer: T | None = None
        self.problem = ""
        self.busy = True
        self.worker = Worker()
        self.task: asyncio.Task[None] | None = None
        self._function, self._changed, self._leader, self._lead = function, changed, leader, lead
        self._question: tuple[Any, ...] | None = None

    def ask(self, *question: Any) -> None:
        """Have the function's value for these arguments, unless they are the last ones again."""
        if question == self._question:
            return
        self._question, self.busy = question, True
        if self.task is None or self.task.done():
            self.task = asyncio.create_task(self._follow())
        else:
            self.worker.hurry()

    def refuse(self, problem: str) -> None:
        """There is no question to ask, for this reason."""
        self._halt()
        self.answer, self.problem, self.busy, self._question = None, problem, False, None

    def close(self) -> None:
        self._halt()
        self.worker.stop()

    def _halt(self) -> None:
        if self.task:
            self.task.cancel()
        self.task = None

    async def _follow(self) -> None:
        while self.busy:
            if self._leader and self._leader.task:
                await asyncio.wait([self._leader.task], timeout=self._lead)
            question = self._question or ()
            try:
                self.answer, self.problem = await self.worker.call(self._function, *question), ""
            except TimeoutError:
                continue
            except HebbflowError as error:
                self.answer, self.problem = None, str(error)
            self.busy = question != self._question
            self._changed()
