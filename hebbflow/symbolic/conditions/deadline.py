"""A time limit that holds whatever the work does, on any thread: the work runs in a process of its own."""

from __future__ import annotations

import contextlib
import faulthandler
import io
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from hebbflow.errors import HebbflowError

T = TypeVar("T")

GRACE = 5.0
"""Seconds past the limit at which the child ends itself, in case its parent is gone."""
_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def latest(work: Callable[..., Iterator[T]], args: tuple[Any, ...], seconds: float) -> T | None:
    """The last value that `work(*args)` yielded in time."""
    # multiprocessing would fork a process that has threads, or else run the user's script again.
    request = pickle.dumps((work, args, seconds))
    command = [sys.executable, "-P", "-c", _CHILD, *sys.path]
    environment = {**os.environ, "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
    try:
        child = subprocess.run(command, input=request, capture_output=True, timeout=seconds, env=environment)
        output = child.stdout
        if child.returncode < 0:
            raise HebbflowError(
                "the system stopped the symbolic work, perhaps for its memory: use smaller sizes"
            )
        if child.returncode:
            raise RuntimeError(f"the symbolic work failed:\n{child.stderr.decode(errors='replace')}")
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
    stream, last = io.BytesIO(output), None
    with contextlib.suppress(EOFError, pickle.UnpicklingError):  # the last value may be cut short
        while True:
            last = pickle.load(stream)
    if isinstance(last, HebbflowError):
        raise last
    return last


def serve() -> None:
    """The child's side: each value goes to the parent as soon as it is known."""
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        work, args, seconds = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(seconds + GRACE, exit=True)
        for value in work(*args):
            pickle.dump(value, output)
            output.flush()
    except HebbflowError as error:
        pickle.dump(HebbflowError(str(error)), output)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    output.flush()
    os._exit(0)  # freeing SymPy's objects one by one would only keep the parent waiting
