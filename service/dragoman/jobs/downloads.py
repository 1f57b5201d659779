"""Packs translations into a zip as it is being sent."""

import io
import time
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from dragoman.jobs.status import Download


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self.written: list[bytes] = []

    def write(self, data: Any) -> int:
        self.written.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        written, self.written = self.written, []
        return b"".join(written)


def zipped(members: Iterable[Download]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for member in members:
            header = zipfile.ZipInfo(member.name, time.localtime()[:6])
            header.compress_type = zipfile.ZIP_DEFLATED
            header.external_attr = 0o644 << 16
            with archive.open(header, "w") as entry:
                for piece in member.pieces:
                    entry.write(piece)
                    yield pipe.drain()
    yield pipe.drain()
