"""Makes glibc give back what is freed. Left alone, it keeps every thread's largest batch."""

import ctypes
import platform
import threading
import time

from dragoman_models.hardware import usable_cores

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8
# Memory that was given back has to be faulted in again, which at this pace costs under 1%.
_TRIM_SECONDS = 15


def trim() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def keep_trim() -> None:
    """For the rest of the process's life. To be called before it starts its threads."""
    if _GLIBC:
        # The free top of an arena is beyond trimming, and by default there are eight for each core.
        _GLIBC.mallopt(_M_ARENA_MAX, max(1, usable_cores() // 2))
        threading.Thread(target=_trim_forever, name="dragoman-allocator", daemon=True).start()


def _trim_forever() -> None:
    while True:
        time.sleep(_TRIM_SECONDS)
        trim()
