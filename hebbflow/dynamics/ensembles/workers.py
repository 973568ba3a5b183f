"""Sharing pieces of work among this machine's cores, or among the workers of any executor."""

from __future__ import annotations

import contextlib
import functools
import os
import queue
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent import futures
from concurrent.futures import Executor
from typing import Any, TypeVar

from hebbflow.dynamics.engine import Cancel
from hebbflow.dynamics.threads import ONE_THREAD
from hebbflow.errors import HebbflowError
from hebbflow.results import optional

P = TypeVar("P")
T = TypeVar("T")

WAKE = 0.1
"""Seconds between looks for Ctrl-C, where a wait cannot be interrupted."""
QUIET = 0.7
"""Seconds that work may take before it gets a progress bar."""
PATIENCE = 10
"""Seconds that a scheduler has to answer, and to have a worker."""


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share(
    task: Callable[[P, Cancel], T],
    pieces: Sequence[P],
    executor: Executor | None = None,
    title: str = "Running",
    *,
    threads: bool = True,
    blas: bool = True,
) -> list[T]:
    """`task(piece, cancel)` for each piece, in order. A long task must stop once `cancel` is set.

    Without `threads`, this machine takes the pieces one by one: a task that holds the GIL gains nothing
    from threads, and on the main one Ctrl-C reaches it at once. `blas` says whether the task calls BLAS.
    """
    cancel, results = Cancel(), dict[int, T]()
    held = functools.partial(_on_one_thread, task) if blas else task

    def arrivals() -> Generator[tuple[int, T] | None, None, None]:
        if executor is not None:
            yield from _gather(as_executor(executor), held, dict(enumerate(pieces)), cancel)
        left = {number: piece for number, piece in enumerate(pieces) if number not in results}
        if left and executor is not None:
            warnings.warn(f"the executor lost {len(left)} pieces of work: doing them here", stacklevel=3)
        if threads:
            yield from _gather(_threads(os.getpid(), cores()), held, left, cancel)
        else:
            yield from ((number, task(piece, cancel)) for number, piece in left.items())

    with _Bar(title, len(pieces)) as bar, contextlib.closing(arrivals()) as arriving:
        for arrival in arriving:
            results.update([arrival] if arrival else [])
            bar.show(len(results))
    return [results[number] for number in range(len(pieces))]


def _gather(
    pool: Executor, task: Callable[[P, Cancel], T], pieces: Mapping[int, P], cancel: Cancel
) -> Iterator[tuple[int, T] | None]:
    """The numbered results as they come, but for those that are lost, and None now and then between them."""
    # Not `futures.wait`: Ctrl-C can leave its lock held, and the workers then wait for it for ever.
    done, waiting = queue.SimpleQueue[futures.Future[T]](), dict[futures.Future[T], int]()
    try:
        with contextlib.suppress(futures.BrokenExecutor):
            for number, piece in pieces.items():
                waiting[future := pool.submit(task, piece, cancel)] = number
                future.add_done_callback(done.put)
        while waiting:
            try:
                future = done.get(timeout=WAKE)
            except queue.Empty:
                yield None
                continue
            number = waiting.pop(future)
            if not _is_lost(future):
                yield number, future.result()
    finally:
        if waiting:
            cancel.set()
        for future in waiting:
            future.cancel()


def as_executor(executor: Any) -> Executor:
    """The executor itself, or that of a Dask client."""
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if not isinstance(executor, Executor):
        raise HebbflowError(
            f"executor must be a concurrent.futures.Executor or a Dask client: got {executor!r:.80}"
        )
    return executor


@contextlib.contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """The executor of the Dask scheduler at this address. No address gives None, which means this machine."""
    if address is None:
        yield None
        return
    if not address.strip():  # Dask would start a cluster of its own
        raise HebbflowError("the scheduler's address is empty: give one such as tcp://127.0.0.1:8786")
    distributed = optional("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise HebbflowError(f"no Dask scheduler answers at {address!r:.80}: {error}") from None
    with contextlib.closing(client):
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise HebbflowError(
                f"the scheduler has no workers: start one with dask worker {address}"
            ) from None
        yield as_executor(client)


def _is_lost(future: futures.Future[T]) -> bool:
    """Whether the worker failed, and not the task. Dask itself tries again elsewhere, a few times."""
    if future.cancelled():
        return True
    error = future.exception()
    broken = isinstance(error, futures.BrokenExecutor | futures.CancelledError | ConnectionError)
    return broken or type(error).__name__ in ("KilledWorker", "CommClosedError")


@functools.lru_cache(maxsize=1)
def _threads(process: int, count: int) -> Executor:
    """Kept between calls, since starting threads costs as much as a small job. A fork needs its own."""
    return futures.ThreadPoolExecutor(count, "hebbflow")


def _on_one_thread(task: Callable[[P, Cancel], T], piece: P, cancel: Cancel) -> T:
    with ONE_THREAD:
        return task(piece, cancel)


class _Bar:
    """A progress bar on standard error, if that is a terminal and the work turns out to be long."""

    def __init__(self, title: str, total: int) -> None:
        self.title, self.total, self.began = title, total, time.monotonic()
        self.progress: Any = None

    def __enter__(self) -> _Bar:
        return self

    def show(self, done: int) -> None:
        is_due = self.progress is None and done < self.total and time.monotonic() - self.began >= QUIET
        if is_due and sys.stderr is not None and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress, TimeElapsedColumn

            columns = *Progress.get_default_columns(), TimeElapsedColumn()
            self.progress = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self.task = self.progress.add_task(self.title, total=self.total, completed=done)
            self.progress.start()
        if self.progress is not None:
            self.progress.update(self.task, completed=done)

    def __exit__(self, *error: object) -> None:
        if self.progress is not None:
            self.progress.stop()
