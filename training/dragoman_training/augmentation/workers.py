"""Where a corpus is translated, part by part, and how a killed run finds its parts again."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from dragoman_models.hardware import Hardware
from dragoman_models.records import Record
from dragoman_training.augmentation.teachers import Desk, Request, Translations


class Workers(NamedTuple):
    submit: Callable[[Request], Future[Translations]]
    at_once: int
    """How many requests keep them all busy."""


@contextmanager
def local_workers() -> Iterator[Workers]:
    """One copy of a model serves all cores. One part is tokenized while another is decoded."""
    desk, pool = Desk(Hardware.detect()), ThreadPoolExecutor(2)
    try:
        yield Workers(lambda request: pool.submit(desk.translate, request), at_once=2)
    finally:
        pool.shutdown(cancel_futures=True)


class _Part(Record):
    format_version: Literal[1] = 1
    translations: Translations


def answers(requests: Iterable[Request], workers: Workers, folder: Path) -> Iterator[Translations]:
    """In order. Each is kept in `folder` under all that decided it, so none is ever stale."""
    folder.mkdir(exist_ok=True)
    pending: deque[tuple[Path, Future[Translations] | None]] = deque()

    def oldest() -> Translations:
        path, future = pending.popleft()
        if future:
            _Part(translations=future.result()).write(path)
        return _Part.read(path).translations

    for request in requests:
        teacher, *question = request
        digest = hashlib.sha256(repr([teacher.manifest.checksums, question]).encode()).hexdigest()
        path = folder / f"{digest}.json"
        pending.append((path, None if path.exists() else workers.submit(request)))
        if len(pending) > workers.at_once:
            yield oldest()
    while pending:
        yield oldest()
