"""Reads glossaries from CSV and TSV files, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import langcodes
from pydantic import ValidationError

from dragoman.documents.limits import check_size
from dragoman.glossaries import ANY_SOURCE, MAX_GLOSSARY_BYTES, Dictionary
from dragoman_models.errors import InvalidInput
from dragoman_models.languages import language_code
from dragoman_models.records import describe
from dragoman_models.text_files import decode

_DELIMITERS = "\t;,|"
_TITLE_ROWS = 10
_EXCEL_HINT = re.compile(r"\Asep=.(?=[\r\n])", re.IGNORECASE)
_CODE = re.compile(r"[a-z]{2}(?:[-_][a-z]{2,4})?")
_SOURCE_TITLES = {"source", "src", "term", "original"}
_TARGET_TITLES = {"target", "tgt", "translation"}
_FILLERS = {"term", "terms", "text", "language", "word"}


class _Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_sheet(
    data: bytes, name: str, source: str | None = None, targets: Sequence[str] = ()
) -> list[Dictionary]:
    """One dictionary for each target column.

    A header row may name the columns' languages. Without one there are two columns, the terms
    in `source` and their translations into the one language of `targets`.
    """
    check_size(len(data), MAX_GLOSSARY_BYTES, name)
    text = _EXCEL_HINT.sub("", unicodedata.normalize("NFC", decode(data, name)))
    source, targets = source and language_code(source), [language_code(one) for one in targets]
    try:
        columns, rows = _layout(_rows(text), source, targets)
        if source not in columns:
            source = next(language for language in columns if language not in targets)
        assert source is not None
        wanted = [one for one in columns if one != source and (one in targets or not targets)]
        return [
            Dictionary(
                source=source, target=one, entries=_entries(rows, columns[source], columns[one])
            )
            for one in wanted
        ]
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error}") from error
    except ValidationError as error:
        raise InvalidInput(f"{name}: {describe(error)[:500]}.") from error


def _rows(text: str) -> list[_Row]:
    """Those with two cells or more, by the separator that gives the most. The rest are titles."""
    tables = {one: _split(text, one) for one in _DELIMITERS if one in text}
    best = max(tables.values(), key=lambda rows: sum(len(r.cells) > 1 for r in rows), default=[])
    start = next((at for at, row in enumerate(best) if len(row.filled) > 1), None)
    if start is None:
        raise InvalidInput(
            "No row holds a term and its translation. Separate them by a tab, comma or semicolon."
        )
    for row in best[start:]:
        if any("\n" in cell and ("\t" in cell or len(cell) > 500) for cell in row.cells):
            raise InvalidInput(f"A quotation mark in row {row.number} is never closed. Remove it.")
        if len(row.cells) == 1 and any(one in row.cells[0] for one in "\t;,"):
            raise InvalidInput(f"Row {row.number} has another separator than the rest. Change it.")
    return [_Row(r.number, [" ".join(cell.split()) for cell in r.cells]) for r in best[start:]]


def _split(text: str, delimiter: str) -> list[_Row]:
    for quoting in csv.QUOTE_MINIMAL, csv.QUOTE_NONE:  # Typed files have bare quotation marks.
        lines = io.StringIO(text, newline=None)
        reader = csv.reader(
            lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
        )
        with suppress(csv.Error):
            rows = (_Row(number, cells) for number, cells in enumerate(reader, start=1))
            return [row for row in rows if any(map(str.strip, row.cells))]
    return []


def _layout(
    rows: list[_Row], source: str | None, targets: Sequence[str]
) -> tuple[dict[str, int], list[_Row]]:
    """The column of each language, and the rows below the header."""
    first = rows[0].filled
    # DeepL's own files may repeat the two language codes on every row.
    codes = {tuple(row.cell(column).lower() for column in first[2:]) for row in rows}
    if len(first) == 4 and all(_CODE.fullmatch(code) for pair in codes for code in pair):
        if len(codes) > 1:
            raise InvalidInput("Its rows are of several directions. Give each its own file.")
        repeated = dict(zip(map(language_code, codes.pop()), first, strict=False))
        return _checked(repeated, source, targets), rows
    given = {language for language in (source, *targets) if language not in (None, ANY_SOURCE)}
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        columns = _language_columns(row, given)
        # The row "it, es" may be an entry, all the more if it comes after others.
        if len(columns) > 1 and len(given & set(columns)) >= min(len(given), 2 if at else 1):
            return _checked(columns, source, targets), _within(rows[at + 1 :], row.filled[-1])
        if pair := _role_columns(row):
            return _named(pair, source, targets), _within(rows[at + 1 :], row.filled[-1])
    return _named(first[:2], source, targets), _within(rows, first[1])


def _within(rows: list[_Row], last_column: int) -> list[_Row]:
    for row in rows:
        if row.filled[-1] > last_column:
            raise InvalidInput(
                f"Row {row.number} has too many cells. Quote a term that holds the separator, or "
                "name the columns in a header row, such as en,de,notes."
            )
    return rows


def _language_columns(header: _Row, given: Collection[str | None]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column in header.filled:
        language = _language(header.cells[column])
        # "ID" and "No." are seldom Indonesian and Norwegian.
        is_numbering = header.cells[column].lower().strip(".") in ("id", "no")
        if language and (language in given or not is_numbering):
            columns.setdefault(language, column)
    return columns


def _checked(columns: dict[str, int], source: str | None, targets: Sequence[str]) -> dict[str, int]:
    has_source = source in columns or (source in (None, ANY_SOURCE) and set(columns) - set(targets))
    if not has_source or (targets and columns.keys().isdisjoint(targets)):
        raise InvalidInput(f"Its languages are {', '.join(columns)}. Ask for two of those.")
    return columns


def _language(title: str) -> str | None:
    """Reads `DE`, `de-AT`, `German`, `Deutsch`, `German term` and `Target (de)`."""
    words = re.findall(r"[\w-]+", title.lower())
    for word in words if len(words) <= 3 else ():
        if word not in _SOURCE_TITLES | _TARGET_TITLES | _FILLERS:
            with suppress(InvalidInput, LookupError):
                code = language_code(word if _CODE.fullmatch(word) else str(langcodes.find(word)))
                # Among thousands of small languages, almost any word is the name of one.
                return code if _CODE.fullmatch(code.lower()) else None
            return None
    return None


def _role_columns(header: _Row) -> list[int] | None:
    titles = [re.findall(r"[^\W_]+", cell.lower()) for cell in header.cells]
    found = [
        [
            at
            for at, words in enumerate(titles)
            if words and words[0] in role and {*words[1:]} <= _FILLERS
        ]
        for role in (_SOURCE_TITLES, _TARGET_TITLES)
    ]
    return [columns[0] for columns in found] if all(found) else None


def _named(pair: Sequence[int], source: str | None, targets: Sequence[str]) -> dict[str, int]:
    if source is None or len(targets) != 1 or source in targets:
        raise InvalidInput(
            "It does not say which languages it holds. Add a header row such as en,de, or name "
            "one source and one target."
        )
    return {source: pair[0], targets[0]: pair[1]}


def _entries(rows: list[_Row], source: int, target: int) -> dict[str, str]:
    """A term whose translation is blank has not been decided yet, and is left to the model."""
    entries: dict[str, str] = {}
    for row in rows:
        term, translation = row.cell(source), row.cell(target)
        if term and translation and entries.setdefault(term, translation) != translation:
            raise InvalidInput(
                f"Row {row.number} gives {term!r} a second translation, {translation!r} after "
                f"{entries[term]!r}. Keep one."
            )
    return entries
