"""TSV and CSV files, with or without a header, a title, quoting and other columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import langcodes

from dragoman_models.errors import InvalidInput
from dragoman_models.languages import language_code
from dragoman_models.line_files import open_text, tidy
from dragoman_training.corpus.identification import identifier, in_any_script

_DELIMITERS = "\t;|,"
_HEAD_LINES = 1000
_TITLE_ROWS = 10
_ROLES = ({"source", "src", "original"}, {"target", "tgt", "trg", "translation", "reference"})
_LABELS = {"text", "sentence", "segment", "lang", "language"}.union(*_ROLES)
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\r\n])')


@dataclass(frozen=True)
class Layout:
    delimiter: str
    quoted: bool
    skipped_rows: int
    width: int
    columns: dict[str, int]
    """By language."""


def table_layout(path: Path, languages: Sequence[str], fewest: int) -> Layout:
    """Finds the columns of at least `fewest` of the languages."""
    with open_text(path) as file:
        head = list(islice(file, _HEAD_LINES))
    for delimiter in _DELIMITERS:
        # Corpora put bare quotation marks in TSV, whereas spreadsheets quote such a cell.
        quoted = delimiter != "\t" or _quotes_whole_cells("".join(head))
        rows: list[list[str]] = []
        with suppress(csv.Error):  # The head may end inside a cell.
            rows.extend(_split(head, delimiter, quoted))
        if width := _usual_width(rows):
            skipped, columns = _header(path, rows, languages, fewest) or _guess(
                path, rows, width, languages
            )
            return Layout(delimiter, quoted, skipped, width, columns)
    raise InvalidInput(
        f"{path} has no regular columns. Separate them by tabs, commas or semicolons, and quote "
        "cells that hold the separator; or give one file for each language, like train.de."
    )


def table_rows(path: Path, layout: Layout, languages: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """A row with too many cells comes out blank: there is no telling which of them is which."""
    columns = [layout.columns[language] for language in languages]
    number = layout.skipped_rows
    with open_text(path) as file:
        try:
            for row in islice(_split(file, layout.delimiter, layout.quoted), number, None):
                number += 1
                if _overflows(row, layout.width):
                    yield ("",) * len(columns)
                elif any(map(str.strip, row)):
                    yield tuple(
                        tidy(row[column]) if column < len(row) else "" for column in columns
                    )
        except csv.Error as error:
            raise InvalidInput(
                f"{path}, row {number + 1}: {error}. Check the quotation marks there."
            ) from error


def _split(lines: Iterable[str], delimiter: str, quoted: bool) -> Iterator[list[str]]:
    if quoted:
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    return (line.split(delimiter) for line in lines)


def _quotes_whole_cells(text: str) -> bool:
    rest, cells = _QUOTED_CELL.subn("", text)
    return cells > 0 and '"' not in rest


def _usual_width(rows: list[list[str]]) -> int | None:
    filled = [row for row in rows if any(map(str.strip, row))]
    widths = Counter(map(len, filled))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    overflowing = sum(_overflows(row, width) for row in filled)
    return width if width > 1 and overflowing <= max(1, len(filled) / 10) else None


def _overflows(row: list[str], width: int) -> bool:
    return len(row) > width and any(map(str.strip, row[width:]))


def _header(
    path: Path, rows: list[list[str]], languages: Sequence[str], fewest: int
) -> tuple[int, dict[str, int]] | None:
    """How many rows to skip, and the columns that are named by language or as source and target."""
    for number, row in enumerate(rows[:_TITLE_ROWS], start=1):
        named: dict[str, list[int]] = {}
        for column, cell in enumerate(row):
            language = _named_language(tidy(cell), languages)
            if language and not _holds_codes(rows[number:], column, languages):
                named.setdefault(language, []).append(column)
        if len(named) < fewest or len(row) == 1:
            continue
        for language, columns in named.items():
            if len(columns) > 1:
                names = " and ".join(repr(tidy(row[column])) for column in columns)
                raise InvalidInput(
                    f"{path} has several columns for {language}: {names}. Rename or delete those "
                    "that are not to be used."
                )
        return number, {language: column for language, (column,) in named.items()}
    return None


def _holds_codes(rows: list[list[str]], column: int, languages: Sequence[str]) -> bool:
    """As an export's `Source language` does, which says `en-US` in every row."""
    cells = {tidy(row[column]) for row in rows if column < len(row)} - {""}
    return bool(cells) and all(_named_language(cell, languages) for cell in cells)


def _named_language(cell: str, languages: Sequence[str]) -> str | None:
    """Reads `DE`, `de_AT`, `Deutsch`, `German (Austria)`, `text_de`, `Source (de)` and `source`."""
    words = re.findall(r"[^\W\d_]+", cell.lower())
    rest = [word for word in words if word not in _LABELS]
    for spelling in cell.partition("(")[0].strip().lower(), "-".join(rest):
        for language in languages:
            with suppress(InvalidInput):
                if language_code(spelling) == language:
                    return language
            names = (langcodes.get(language).display_name(code) for code in ("en", *languages))
            if spelling in map(str.lower, names):
                return language
    for language, role in zip(languages, _ROLES, strict=False):
        if len(languages) == 2 and not rest and not role.isdisjoint(words):
            return language
    return None


def _guess(
    path: Path, rows: list[list[str]], width: int, languages: Sequence[str]
) -> tuple[int, dict[str, int]]:
    """Without a header, the text itself says which column is which, or else their order does."""
    full = [row for row in rows if len(row) >= width and sum(bool(c.strip()) for c in row) > 1]
    cells = {column: [tidy(row[column]) for row in full] for column in range(width)}
    wordy = [
        column
        for column, texts in cells.items()
        if 2 * sum(any(map(str.isalpha, text)) for text in texts) > len(texts)
        and not _holds_codes(full, column, languages)
    ]
    likely = [
        [c for c in wordy if identifier().probability(cells[c], in_any_script(language)) > 0.4]
        for language in languages
    ]
    chosen = [found[0] for found in likely if len(found) == 1]
    if len(set(chosen)) < len(languages):
        chosen = wordy
    if len(chosen) != len(languages):
        raise InvalidInput(
            f"{path} does not show which of its {width} columns hold {', '.join(languages)}. "
            "Add a header row with those codes."
        )
    return rows.index(full[0]), dict(zip(languages, chosen, strict=True))
