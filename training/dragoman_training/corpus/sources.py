"""Where text comes from: aligned files, tables and translation memories, behind one interface."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from itertools import combinations, islice
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from dragoman_models.errors import InvalidInput
from dragoman_models.languages import language_code
from dragoman_models.line_files import aligned_rows, format_suffix, uncompressed_name
from dragoman_training.corpus.tables import Layout, table_layout, table_rows
from dragoman_training.corpus.tmx import tmx_languages, tmx_rows

Language = Annotated[str, AfterValidator(language_code)]
Batch = Sequence[Sequence[str]]
"""The lines of each language."""

BATCH_LINES = 4096
_STRUCTURED = (".tmx", ".tsv", ".csv")
_UNREAD = (".ods", ".sdltm", ".sdlxliff", ".xlf", ".xliff", ".xls", ".xlsx", ".xml", ".zip")


@dataclass(frozen=True)
class Source:
    location: Path
    """The path without language and format, which names the source."""
    files: dict[str, Path]
    """By language. The languages of a table or a translation memory share its one file."""
    layout: Layout | None = None

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.files)

    def pairs(self) -> list["Source"]:
        return [
            replace(self, files={code: self.files[code] for code in pair})
            for pair in combinations(self.files, 2)
        ]

    def matches(self, pattern: str) -> bool:
        """Whether a folder of its path, or a dotted part of its name, fits the pattern."""
        parts = (*self.location.parts, *self.location.name.split("."))
        return any(fnmatch(part.lower(), pattern.lower()) for part in parts)

    def batches(self) -> Iterator[Batch]:
        rows = self._rows()
        while batch := list(islice(rows, BATCH_LINES)):
            yield list(zip(*batch, strict=True))

    def read(self) -> dict[str, list[str]]:
        """All of it, by language, for a set that translations are scored on."""
        rows = list(self._rows())
        while rows and not any(rows[-1]) and self._is_plain:
            rows.pop()
        if not rows:
            raise InvalidInput(f"{self} holds no text.")
        for number, row in enumerate(rows, start=1):
            if not all(row) and not self._is_plain:
                raise InvalidInput(
                    f"{self}: entry {number} lacks a language or has too many cells. Correct it."
                )
        return dict(zip(self.files, map(list, zip(*rows, strict=True)), strict=True))

    def __str__(self) -> str:
        return " and ".join(map(str, dict.fromkeys(self.files.values())))

    @property
    def _is_plain(self) -> bool:
        return not self.layout and format_suffix(self.files[self.languages[0]]) != ".tmx"

    def _rows(self) -> Iterator[tuple[str, ...]]:
        paths = list(self.files.values())
        if self._is_plain:
            return aligned_rows(paths)
        if self.layout:
            return table_rows(paths[0], self.layout, self.languages)
        return tmx_rows(paths[0], self.languages)


def in_batches(lines: NDArray[np.int64], size: int = BATCH_LINES) -> list[NDArray[np.int64]]:
    return [lines[start : start + size] for start in range(0, len(lines), size)]


def find_parallel(patterns: Sequence[str], languages: Sequence[str]) -> list[Source]:
    """Sources that have at least two of the languages.

    A pattern is a table or a memory; `data/train` or `data/train.de` for `train.de`, `train.fr`
    and so on; or `a.txt,b.txt` in the order of the languages. It may hold wildcards.
    """
    sources = [source for pattern in patterns for source in _parallel(pattern, languages)]
    return _distinct(sources)


def find_monolingual(patterns: Sequence[str], languages: Sequence[str]) -> list[Source]:
    """One source for each file and language."""
    sources = []
    for pattern in patterns:
        paths = matching_files(pattern)
        whole = [_listed(pattern, languages)] if "," in pattern and not paths else []
        for path in paths:
            whole += _in_one_file(path, languages, named=Path(pattern) == path)
        found = [
            replace(source, files={language: path})
            for source in whole
            for language, path in source.files.items()
        ]
        sources += found or _nothing_found(pattern, languages)
    return _distinct(sources)


def matching_files(pattern: str) -> list[Path]:
    """The file itself, or else those that start with the pattern and go on with a language."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (a Path would drop a closing slash)
    if Path(pattern).is_file():
        return [Path(pattern)]
    if Path(pattern).is_dir():
        return sorted(path for path in Path(pattern).glob("[!.]*") if path.is_file())
    for spelling in (glob.escape(pattern), pattern):
        names = [name for end in ("", "[._-]*") for name in glob.glob(spelling + end)]  # noqa: PTH207
        paths = [path for path in map(Path, sorted(set(names))) if path.is_file()]
        if found := [path for path in paths if _is_named_by(path, spelling)]:
            return found
    return []


def files_behind(pattern: str) -> list[Path]:
    """All that may be read for the pattern, in whatever languages."""
    named = matching_files(pattern) or [path for path in _commas(pattern) if path.is_file()]
    stems = {(path.parent, stem) for path in named for stem, _ in _readings(path)}
    return sorted({*named, *(path for folder, stem in stems for path in _siblings(folder, stem))})


def _siblings(folder: Path, stem: str) -> list[Path]:
    """The files that are named by this stem and a language."""
    paths = sorted(folder.glob(f"{glob.escape(stem)}*"))
    return [path for path in paths if stem in dict(_readings(path)) and path.is_file()]


def _commas(pattern: str) -> list[Path]:
    return [Path(name.strip()).expanduser() for name in pattern.split(",")]


def _is_named_by(path: Path, pattern: str) -> bool:
    """`test` names `test.de.gz` and `test_de.txt`, but not `test_2017.de`."""
    name = Path(pattern).name
    stems = [path.name, uncompressed_name(path), Path(uncompressed_name(path)).stem]
    stems += [stem for stem, _ in _readings(path)]
    return any(fnmatch(stem, name) for stem in stems)


def _parallel(pattern: str, languages: Sequence[str]) -> list[Source]:
    paths = matching_files(pattern)
    if not paths and "," in pattern:
        return [_listed(pattern, languages)]
    sources = []
    for path in paths:
        aligned = None if format_suffix(path) in _STRUCTURED else _aligned_set(path, languages)
        if aligned and len(aligned.files) > 1:
            sources.append(aligned)
        elif format_suffix(path) in _STRUCTURED or (Path(pattern) == path and not _has_code(path)):
            sources.append(_structured(path, languages, fewest=2))
    return sources or _nothing_found(pattern, languages)


def _in_one_file(path: Path, languages: Sequence[str], named: bool) -> list[Source]:
    if format_suffix(path) in _STRUCTURED:
        return [_structured(path, languages, fewest=1)]
    if reading := _reading(path, languages):
        return [Source(path.parent / reading[0], {reading[1]: path})]
    if named and len(languages) == 1 and not _has_code(path):
        return [Source(_location(path), {languages[0]: path})]
    return []


def _structured(path: Path, languages: Sequence[str], fewest: int) -> Source:
    if format_suffix(path) in _UNREAD:
        raise InvalidInput(
            f"{path} is not read as training text. Export or unpack it to a .tmx, .csv or .tsv."
        )
    if format_suffix(path) == ".tmx":
        return Source(_location(path), dict.fromkeys(tmx_languages(path, languages, fewest), path))
    layout = table_layout(path, languages, fewest)
    present = [language for language in languages if language in layout.columns]
    return Source(_location(path), dict.fromkeys(present, path), layout)


def _listed(pattern: str, languages: Sequence[str]) -> Source:
    paths = _commas(pattern)
    if len(paths) != len(languages):
        raise InvalidInput(f"{pattern} must list one file for each of {', '.join(languages)}.")
    named = {reading[1]: path for path in paths if (reading := _reading(path, languages))}
    if len(named) == len(languages):
        paths = [named[language] for language in languages]
    return Source(_location(paths[0]), dict(zip(languages, paths, strict=True)))


def _aligned_set(path: Path, languages: Sequence[str]) -> Source | None:
    """The files beside `path` whose names differ from its name only in the language."""
    own = _reading(path, languages)
    if not own:
        return None
    files: dict[str, Path] = {}
    for sibling in _siblings(path.parent, own[0]):
        stem, language = _reading(sibling, languages) or (None, "")
        if stem == own[0] and files.setdefault(language, sibling) != sibling:
            raise InvalidInput(
                f"{files[language]} and {sibling} both claim to be {language}. Move one of them, "
                "or list the files with commas between them."
            )
    return Source(path.parent / own[0], {code: files[code] for code in languages if code in files})


def _reading(path: Path, languages: Sequence[str]) -> tuple[str, str] | None:
    return next((reading for reading in _readings(path) if reading[1] in languages), None)


def _readings(path: Path) -> list[tuple[str, str]]:
    """Each way to take a name as stem and language: `val_de` may be `val` in German, for one."""
    name = re.sub(r"(?i)\.(txt|text)$", "", uncompressed_name(path))
    last_part = name.rfind(".") + 1
    marks = re.compile("[_-]").finditer(name, last_part)
    readings = []
    for start in [last_part, *(mark.end() for mark in marks)]:
        with suppress(InvalidInput):
            readings.append((name[: max(start - 1, 0)], language_code(name[start:])))
    return readings


def _has_code(path: Path) -> bool:
    """As `train.de` has, and `deu.txt` has not: that may well be a table."""
    return bool(
        re.search(r"\.[a-z]{2}(\.txt)?$", uncompressed_name(path).lower()) and _readings(path)
    )


def _location(path: Path) -> Path:
    return path.parent / Path(uncompressed_name(path)).stem


def _distinct(sources: list[Source]) -> list[Source]:
    return list({tuple(source.files.items()): source for source in sources}.values())


def _nothing_found(pattern: str, languages: Sequence[str]) -> list[Source]:
    stem = (_reading(Path(pattern), languages) or [Path(pattern).name])[0]
    example = " and ".join(f"{stem}.{language}" for language in languages[:2])
    raise InvalidInput(
        f"{pattern} names no text in {' and '.join(languages)}. "
        f"Expected files like {example}, or a TSV, CSV or TMX file."
    )
