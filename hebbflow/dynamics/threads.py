"""Holding BLAS to one thread. On small matrices its threads gain little, and on a busy machine they wait."""

from __future__ import annotations

import functools
import threading
from typing import Any


class _OneThread:
    """Holds BLAS to one thread while any task runs. The limit is process-wide, so tasks are counted."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    @functools.cached_property
    def libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limit = self.libraries.limit(limits=1, user_api="blas")
            self.users += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limit.restore_original_limits()


ONE_THREAD = _OneThread()
