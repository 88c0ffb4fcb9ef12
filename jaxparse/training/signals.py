"""SIGTERM and Ctrl-C, held back until the work is saved."""

import logging
import signal
import threading
from typing import Any, Self

from jaxparse.runtime import hosts

log = logging.getLogger(__name__)


class HeldSignals:
    """Within a `with` block, notes the first signal and delivers it at the end.

    A second one acts at once. Outside the main thread, where Python has no signals, it holds none.
    """

    def __enter__(self) -> Self:
        self._number, self._handlers = 0, dict[int, Any]()
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._hold)
        return self

    def __exit__(self, kind: type | None, *_: Any) -> None:
        self._release()
        if self._number and not kind:
            log.info("stopped and saved; the same command resumes")
            signal.raise_signal(self._number)
            raise SystemExit(128 + self._number)  # The caller's own handler let it pass.

    def arrived(self) -> bool:
        """Whether any host has had one. All the hosts must ask together."""
        number = max(hosts.from_all(self._number))
        self._number = number or self._number
        return bool(number)

    def _hold(self, number: int, _: Any) -> None:
        self._number = number
        self._release()

    def _release(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())
