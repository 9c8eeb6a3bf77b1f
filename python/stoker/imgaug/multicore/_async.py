"""The result of work that goes on in the background."""

import threading
from collections.abc import Callable
from typing import Any

from stoker.errors import StateError


class AsyncResult:
    """As `multiprocessing.pool.AsyncResult`. The callbacks run before it counts as ready."""

    def __init__(
        self,
        work: Callable[[], Any],
        callback: Callable[[Any], object] | None,
        error_callback: Callable[[BaseException], object] | None,
    ) -> None:
        self.cancelled = False
        self._value: Any = None
        self._error: BaseException | None = None
        self._thread = threading.Thread(
            target=self._run, args=(work, callback, error_callback), name="stoker-map", daemon=True
        )
        self._ready = threading.Event()

    def start(self) -> None:
        self._thread.start()

    def _run(self, work: Any, callback: Any, error_callback: Any) -> None:
        try:
            try:
                self._value = work()
            except BaseException as error:
                self._error = error
                if error_callback is not None:
                    error_callback(error)
            else:
                if callback is not None:
                    callback(self._value)
        except BaseException as error:
            self._error = error
        self._ready.set()

    def ready(self) -> bool:
        return self._ready.is_set()

    def successful(self) -> bool:
        if not self.ready():
            raise StateError("the result is not ready")
        return self._error is None

    def wait(self, timeout: float | None = None) -> None:
        # A callback may close the pool, and must not wait for itself.
        if threading.current_thread() is not self._thread:
            self._ready.wait(timeout)

    def get(self, timeout: float | None = None) -> Any:
        self.wait(timeout)
        if not self.ready():
            import multiprocessing

            raise multiprocessing.TimeoutError(f"the result was not ready after {timeout} s")
        if self._error is not None:
            raise self._error
        return self._value
