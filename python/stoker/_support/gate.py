"""The way by which native threads enter Python."""

import atexit
import os
import threading

#: How many seconds the interpreter's exit waits for the threads that are inside.
_PATIENCE = 5


class _Gate:
    """Keeps threads out of Python once it starts to shut down: one that it ends there can abort the process."""

    def __init__(self) -> None:
        self.reset()
        atexit.register(self._close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self._changed, self._inside = threading.Condition(), 0
        self._closed_by: int | None = None

    def __enter__(self) -> None:
        with self._changed:
            # The thread that shuts down still runs the user's own exit handlers.
            self._changed.wait_for(lambda: self._closed_by in (None, threading.get_ident()))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._inside -= 1
            self._changed.notify_all()

    def _close(self) -> None:
        with self._changed:
            self._closed_by = threading.get_ident()
            self._changed.wait_for(lambda: not self._inside, _PATIENCE)


GATE = _Gate()
