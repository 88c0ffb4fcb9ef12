"""A progress bar on standard error, with words a second and the time left."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

log = logging.getLogger(__name__)

# Without a terminal there is no bar, only a log line at most this often.
_SECONDS_BETWEEN_LINES = 30
_SECONDS_AVERAGED = 60


class _Mark(NamedTuple):
    time: float
    done: int
    words: int


class Bar:
    """Counts units of work, such as steps or sentences, and the words in them."""

    def __init__(self, progress: Progress, title: str, total: int | None, done: int) -> None:
        self._progress, self._title, self._total = progress, title, total
        self._task = progress.add_task(title, total=total, completed=done, status="")
        self._note, self._logged = "", time.monotonic()
        self._latest = _Mark(self._logged, done, 0)
        self._marks = deque([self._latest])

    def advance(self, units: int, words: int) -> None:
        # Results come in bursts, so rates are taken up to the call before a pause, not after it.
        before, now = self._latest, time.monotonic()
        self._latest = _Mark(now, before.done + units, before.words + words)
        if now - before.time < 0.2 and before.time - self._marks[-1].time < 1:
            return
        self._marks.append(before)
        while len(self._marks) > 2 and before.time - self._marks[1].time > _SECONDS_AVERAGED:
            self._marks.popleft()
        self._progress.update(self._task, completed=self._latest.done, status=self._status())
        if self._progress.disable and before.words and now - self._logged > _SECONDS_BETWEEN_LINES:
            self._log()

    def note(self, text: str, *, keep: bool = False) -> None:
        """Shows text beside the bar; with `keep`, also in a line of the log."""
        self._note = text
        if keep:
            self._log()

    def _status(self) -> str:
        first, last, parts = self._marks[0], self._marks[-1], []
        if (seconds := last.time - first.time) > 0:
            parts.append(f"{(last.words - first.words) / seconds:,.0f} words/s")
            if self._total:
                left = (self._total - self._latest.done) * seconds / (last.done - first.done)
                parts.append(f"{timedelta(seconds=round(left))} left")
        return ", ".join(filter(None, [*parts, self._note]))

    def _log(self) -> None:
        self._logged = time.monotonic()
        count = f"{self._latest.done}/{self._total}" if self._total else self._latest.done
        log.info("%s %s: %s", self._title, count, self._status())


@contextmanager
def progress_bar(
    title: str, total: int | None = None, done: int = 0, *, show: bool = True
) -> Iterator[Bar]:
    console = Console(stderr=True)
    with Progress(
        TextColumn("{task.description}"),
        BarColumn(20),
        MofNCompleteColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=console,
        disable=not (show and (console.is_terminal or console.is_jupyter)),
        redirect_stdout=False,
        transient=True,
    ) as progress:
        yield Bar(progress, title, total, done)
