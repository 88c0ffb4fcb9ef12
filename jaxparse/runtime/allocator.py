"""A setting of glibc's allocator that XLA's CPU runtime depends on for speed."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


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
