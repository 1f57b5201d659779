"""The unit in which documents are translated, take turns and are checkpointed."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from typing import Any

from dragoman.results import Fault
from dragoman.text.segments import Mark, Segment
from dragoman.translator import TranslatedSegments

_FORMAT_VERSION = 1
# What a short cell costs beyond its characters, in preparation and memory.
_SEGMENT_OVERHEAD = 10


@dataclass(frozen=True)
class Chunk:
    segments: Sequence[Segment]
    size: int
    key: str
    """Changes with the format's version and the segments, so a stale checkpoint is never found."""

    def dump(self, translated: TranslatedSegments) -> bytes:
        """A mark's payload is stored as the position of the original mark that carries it."""
        rows = []
        for original, segment in zip(self.segments, translated.segments, strict=True):
            places = {id(mark.payload): at for at, mark in enumerate(original.all_marks())}
            rows.append([segment.text, _dump_marks(segment.marks, places)])
        faults = [asdict(fault) for fault in translated.warnings]
        return json.dumps([rows, translated.source, translated.route, faults]).encode()

    def load(self, checkpoint: bytes) -> TranslatedSegments:
        rows, source, route, faults = json.loads(checkpoint)
        segments = [
            Segment(text, _load_marks(marks, list(original.all_marks())))
            for original, (text, marks) in zip(self.segments, rows, strict=True)
        ]
        return TranslatedSegments(segments, source, route, [Fault(**one) for one in faults])


def split(segments: Sequence[Segment], size: int) -> Iterator[Chunk]:
    start = filled = 0
    for end, segment in enumerate(segments, start=1):
        filled += len(segment.text) + _SEGMENT_OVERHEAD
        if filled >= size or end == len(segments):
            own = segments[start:end]
            shape = [[one.text, [(m.start, m.end) for m in one.all_marks()]] for one in own]
            key = hashlib.sha256(json.dumps([_FORMAT_VERSION, start, shape]).encode())
            yield Chunk(own, filled, key.hexdigest())
            start, filled = end, 0


class Allowance:
    """Bounds the text that one job has in the queue, however many files it is spread over.

    The queue serves the oldest first, so jobs with the same allowance get like shares.
    """

    def __init__(self, size: int) -> None:
        self._free = size
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def spending(self, size: int) -> AsyncIterator[None]:
        """Waits its turn, and until some is free. It may overdraw, so that any size fits."""
        async with self._line:
            while self._free <= 0:
                self._freed.clear()
                await self._freed.wait()
            self._free -= size
        try:
            yield
        finally:
            self._free += size
            self._freed.set()


def _dump_marks(marks: Sequence[Mark], places: dict[int, int]) -> list[Any]:
    return [
        [
            one.start,
            one.end,
            places[id(one.payload)],
            one.verbatim,
            _dump_marks(one.children, places),
        ]
        for one in marks
    ]


def _load_marks(rows: list[Any], originals: Sequence[Mark]) -> tuple[Mark, ...]:
    return tuple(
        Mark(start, end, originals[place].payload, verbatim, _load_marks(children, originals))
        for start, end, place, verbatim, children in rows
    )
