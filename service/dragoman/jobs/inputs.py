"""From what was handed over to a list of documents: zips are opened, and names made harmless."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO, Self

from dragoman.documents import EXTENSIONS, read_document
from dragoman.documents.archive import Archive
from dragoman.documents.limits import check_size
from dragoman_models.errors import InvalidInput

# Controls, marks that reverse the text after them, and what Windows forbids in a name.
_UNSAFE = re.compile('[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff<>:"|?*]')
_MAX_NAME_CHARACTERS = 1000
_MARKUP_BYTES_PER_CHARACTER = 10


@dataclass(frozen=True)
class Input:
    name: str
    size: int
    read: Callable[[], bytes]
    """Blocks, and raises InvalidInput if the content is damaged."""
    error: str | None = None
    """Why it cannot be translated, where that shows without reading it."""

    @classmethod
    def of(cls, name: str, size: int, read: Callable[[], bytes]) -> Self:
        try:
            check_size(size, what=name)
            if not (is_supported(name) or is_zip(name)):
                read_document(name, b"", "en")  # For its advice on what to save the file as.
        except InvalidInput as error:
            return cls(name, 0, bytes, str(error))
        return cls(name, size, read)

    @classmethod
    def uploaded(cls, name: str | None, file: BinaryIO) -> Self:
        def read() -> bytes:
            file.seek(0)
            return file.read()

        return cls.of(safe_name(name or ""), file.seek(0, os.SEEK_END), read)

    def unpacked(self) -> Iterator["Input"]:
        """The files in it if it is a zip, or else itself."""
        if self.error or not is_zip(self.name):
            yield self
            return
        try:
            archive = Archive(self.read())
            if not archive.uploads():
                raise InvalidInput("The archive holds no files. Pack it again.")
        except InvalidInput as error:
            yield Input(self.name, 0, bytes, f"{self.name}: {error}")
            return
        for entry in archive.uploads():
            name = safe_name(entry)
            if is_zip(name):
                yield Input(name, 0, bytes, f"{name}: A zip in a zip is not opened. Send it alone.")
            else:
                yield Input.of(name, archive.size(entry), partial(archive.read, entry))


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_supported(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in EXTENSIONS


def safe_name(name: str) -> str:
    """A relative path that stays inside any folder, on any system."""
    parts = re.split(r"[/\\]", _UNSAFE.sub("_", name[-_MAX_NAME_CHARACTERS:]))
    return "/".join(part.strip() for part in parts if part.strip(". ")) or "unnamed"


def estimated_characters(data: bytes) -> int:
    """Enough to weigh one file against another: the pictures in a package take no time."""
    if data.startswith(b"PK"):
        with suppress(InvalidInput):
            package = Archive(data)
            markup = (package.size(name) for name in package.names if name.endswith("ml"))
            return sum(markup) // _MARKUP_BYTES_PER_CHARACTER + 1
    return len(data) + 1


class DistinctNames:
    """Numbers the names that were given out before, even in another case: `a (2).txt`."""

    def __init__(self) -> None:
        self._last_number: dict[str, int] = {}

    def take(self, name: str) -> str:
        path, wanted = PurePosixPath(name), name.casefold()
        while name.casefold() in self._last_number:
            self._last_number[wanted] += 1
            name = str(path.with_name(f"{path.stem} ({self._last_number[wanted]}){path.suffix}"))
        self._last_number[name.casefold()] = 1
        return name
