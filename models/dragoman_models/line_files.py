"""Files, compressed or not, as streams of text."""

import bz2
import gzip
import io
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

from dragoman_models.errors import InvalidInput
from dragoman_models.text_files import encoding_of

_DECOMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_HEAD_BYTES = 1 << 18
# What other programs take for the end of a line or a column, and stray byte-order marks.
_CONTROLS = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029\ufeff]+")


def format_suffix(path: Path) -> str:
    """`.tsv` for `Memory.TSV.gz`."""
    return Path(uncompressed_name(path)).suffix.lower()


def uncompressed_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.name


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    if not path.is_file():
        raise InvalidInput(f"{path} is not a file.")
    with path.open("rb") as file:
        start = file.read(8)
    opener = next(
        (found for magic, found in _DECOMPRESSORS.items() if start.startswith(magic)), None
    )
    try:
        with opener(path) if opener else path.open("rb") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
        raise InvalidInput(f"{path} is cut short or damaged. Copy or download it again.") from error


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """A carriage return ends lines only in a file without line feeds: elsewhere it is a stray."""
    with open_bytes(path) as file:
        head = file.read(_HEAD_BYTES)
        encoding = encoding_of(head, str(path))
        file.seek(0)
        newline = "\n" if "\n" in head.decode(encoding, errors="ignore") else None
        try:
            yield io.TextIOWrapper(file, encoding, newline=newline)
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 30, 0) : error.start].decode(encoding, "ignore")
            raise InvalidInput(
                f"{path} starts as {encoding}, but what follows {near!r} is not. Save it as UTF-8."
            ) from error


def read_lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        yield from map(tidy, file)


def tidy(text: str) -> str:
    """On one line, without space at its ends, and with accents joined to their letters."""
    text = unicodedata.normalize("NFC", text.strip())
    return text if text.isprintable() else _CONTROLS.sub(" ", text).strip()


def aligned_rows(paths: Sequence[Path]) -> Iterator[tuple[str, ...]]:
    for row in zip_longest(*map(read_lines, paths)):
        if None not in row:
            yield row
        elif any(row):  # Blank lines at the end of one file misalign nothing.
            counts = (f"{path} has {sum(1 for _ in read_lines(path)):,}" for path in paths)
            raise InvalidInput(
                f"Aligned files must have equally many lines, but {' and '.join(counts)}."
            )
