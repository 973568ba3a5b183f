"""A time limit on a computation in this thread, whichever thread that is."""

from __future__ import annotations

import ctypes
import math
import numbers
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import TypeVar

from hebbflow.errors import HebbflowError

T = TypeVar("T")

REPEAT = 0.25
"""Seconds until the interruption is sent again, in case a finaliser swallowed it."""

_UNINTERRUPTED = ("importlib", "_frozen_importlib", "weakref", "z3")
"""Imports, weak references' callbacks, and z3, which counts references by hand and has its own time limit."""


class Clock:
    """Shares one time limit among several pieces of work."""

    def __init__(self, seconds: float) -> None:
        if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real) or not 0 < seconds < math.inf:
            raise HebbflowError(f"the time limit must be a positive number of seconds, not {seconds!r:.80}")
        self.seconds: float = float(seconds)
        self._end: float = time.monotonic() + self.seconds

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def run(self, work: Callable[[], T], share: float = 1) -> T | None:
        """The result, or None if it takes more than this share of the time that is left."""
        return within(share * self.left, work)


class _Expired(BaseException):
    """Not an Exception, so that no handler within the computation takes it for its own."""


def _can_interrupt(thread: int) -> bool:
    """Not within a finaliser, which cannot pass it on, nor where it would leave something half done."""
    for frame, _ in traceback.walk_stack(sys._current_frames()[thread]):
        if frame.f_code is within.__code__:
            return True
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if frame.f_code.co_name == "__del__" or package in _UNINTERRUPTED:
            return False
    return True


def within(seconds: float, work: Callable[[], T]) -> T | None:
    """What `work` returns, or None if it is interrupted after this long.

    Python code is interrupted between bytecodes, so the caller bounds the integers that one operation sees.
    A signal would serve the main thread only, and a process would take longer to start than most steps.
    """
    if seconds <= 0:
        return None
    thread = ctypes.c_ulong(threading.get_ident())
    running = threading.Lock()
    guard = threading.Lock()
    finished = False

    def watch() -> None:
        wait = min(seconds, threading.TIMEOUT_MAX)
        while not running.acquire(timeout=wait):
            with guard:
                if finished:
                    return
                if safe := _can_interrupt(thread.value):
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Expired))
            wait = REPEAT if safe else sys.getswitchinterval()

    watcher = threading.Thread(target=watch, daemon=True)
    try:
        with running:
            try:
                watcher.start()
                return work()
            finally:
                with guard:
                    finished = True
                watcher.is_alive()  # a Python call, at which an interruption already sent arrives
    except _Expired:
        return None
