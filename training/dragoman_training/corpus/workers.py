"""Work on a stream of batches with all cores, in order and in bounded memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, TypeVar

from dragoman_models.hardware import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[float, float, str], None]
"""Is told how much is done, of what total (0 if it is not known), and what is going on."""

# Starting a process costs about as much as cleaning this many lines.
_LINES_PER_WORKER = 50_000

_work: Callable[[Any], Any]


def silent(done: float, total: float, activity: str) -> None:
    """Progress that nobody watches."""


def map_in_order(
    work: Callable[[Item], Result], items: Iterable[Item], lines: int
) -> Generator[Result, None, None]:
    """`work` is sent to each process once. `lines` is the size of the whole job."""
    workers = min(usable_cores(), lines // _LINES_PER_WORKER)
    if workers < 2:
        yield from map(work, items)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, (work,))
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(_run, item))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(item: Any) -> Any:
    return _work(item)
