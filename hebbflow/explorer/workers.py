"""Work in other processes, so that the page stays alive and work that nobody waits for can be stopped."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import multiprocessing
import signal
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from hebbflow.errors import HebbflowError

T = TypeVar("T")

PATIENCE = 1.0
"""Seconds that work may go on for once it is stale. Quick work ends by itself, which animates a drag."""


class Worker:
    """One process, which makes one call at a time. Cancelling a call ends it, and the next starts another."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._waiter = ThreadPoolExecutor(1)
        self._child: tuple[Any, Connection] | None = None
        self._deadline: asyncio.Timeout | None = None

    async def call(self, function: Callable[..., T], *arguments: Any, firm: bool = False) -> T:
        """The value, or a HebbflowError. Unless the call is `firm`, `hurry` can end it in a TimeoutError."""
        async with self._turn:
            self._child = self._child or _started()
            loop, pipe = asyncio.get_running_loop(), self._child[1]
            try:
                async with asyncio.timeout(None) as deadline:
                    self._deadline = None if firm else deadline
                    answer: T = await loop.run_in_executor(self._waiter, _ask, pipe, function, arguments)
            except (asyncio.CancelledError, TimeoutError):
                self.stop()
                raise
            except (EOFError, OSError):
                self.stop()
                raise HebbflowError("the work was cut short, perhaps for lack of memory") from None
            finally:
                self._deadline = None
        if isinstance(answer, HebbflowError):
            raise answer
        return answer

    def hurry(self) -> None:
        """The call in hand is stale."""
        if self._deadline and self._deadline.when() is None:
            self._deadline.reschedule(asyncio.get_running_loop().time() + PATIENCE)

    def stop(self) -> None:
        if self._child:
            self._child[0].kill()
            self._child = None


def prepare() -> None:
    """Do now what would make the first worker slow to start."""
    _started()[1].close()


@functools.cache
def _context() -> Any:
    """On Linux a worker is forked from a process that has done the imports, and so starts at once."""
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    forking = multiprocessing.get_context("forkserver")
    forking.set_forkserver_preload(["hebbflow.explorer.session"])
    return forking


def _started() -> tuple[Any, Connection]:
    ours, theirs = _context().Pipe()
    with theirs:
        process = _context().Process(target=_serve, args=(theirs,), daemon=True)
        process.start()
    return process, ours


def _ask(pipe: Connection, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    pipe.send((function, arguments))
    return pipe.recv()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to answer
    with threadpool_limits(1), contextlib.suppress(EOFError, OSError):
        while True:
            function, arguments = pipe.recv()
            pipe.send(_answer(function, arguments))


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*arguments)
    except HebbflowError as error:
        return HebbflowError(str(error))
    except Exception as error:
        traceback.print_exc()
        return HebbflowError(f"a fault in hebbflow, which the terminal shows in full: {error!r:.200}")
