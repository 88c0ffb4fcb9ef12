"""Settings of glibc's allocator that XLA's CPU runtime depends on for speed."""

import ctypes
import platform
import time

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_SECONDS_BETWEEN_TRIMS = 20


def keep_freed_memory() -> None:
    """Makes this process reuse large blocks instead of returning them to the system.

    XLA allocates a program's scratch memory anew for each call. By default glibc maps fresh
    pages for it, and faulting them in takes 40% of a training step. Only the main arena can
    hold such blocks, so call this before JAX starts its threads. Without glibc it does nothing.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)


class Trimmer:
    """Call it in a long loop: now and then it returns idle pages to the system.

    Small blocks split up the large ones that are kept, so the heap would otherwise grow for hours.
    """

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._last > _SECONDS_BETWEEN_TRIMS:
            if platform.libc_ver()[0] == "glibc":
                ctypes.CDLL(None).malloc_trim(0)
            self._last = time.monotonic()
