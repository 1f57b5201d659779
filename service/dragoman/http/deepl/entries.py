"""A dictionary as DeepL writes it: one string of TSV or CSV, with no header row."""

import csv
import io
from typing import Literal

from dragoman.glossaries import Dictionary, Glossary
from dragoman.http.deepl.options import Language
from dragoman.http.parameters import Parameters
from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction, language_code


class Pair(Parameters):
    source_lang: Language
    target_lang: Language

    @property
    def direction(self) -> Direction:
        return Direction(self.source_lang, self.target_lang)


class Entries(Pair):
    entries: str
    entries_format: Literal["tsv", "csv"] = "tsv"

    def dictionary(self) -> Dictionary:
        terms: dict[str, str] = {}
        for number, row in enumerate(self._rows(), start=1):
            cells = [cell.strip() for cell in row]
            if not any(cells) or self._is_of_another_pair(cells):
                continue
            if len(cells) not in (2, 4) or not all(cells):
                raise InvalidInput(f"Entry {number} must be a term and its translation.")
            if terms.setdefault(cells[0], cells[1]) != cells[1]:
                raise InvalidInput(f"Entry {number} gives a term a second translation. Keep one.")
        fields = {**self.direction._asdict(), "entries": terms}
        return Glossary.given(name="entries", dictionaries=[fields]).dictionaries[0]

    def _rows(self) -> list[list[str]]:
        lines = io.StringIO(self.entries.removeprefix("\ufeff"), newline=None)
        if self.entries_format == "tsv":
            return [line.split("\t") for line in lines]
        try:
            return list(csv.reader(lines, strict=True))
        except csv.Error as error:
            raise InvalidInput(f"The entries are not CSV ({error}). Check the quotes.") from error

    def _is_of_another_pair(self, cells: list[str]) -> bool:
        """A row may end in its two languages, so that one file can serve several glossaries."""
        return len(cells) == 4 and tuple(map(language_code, cells[2:])) != self.direction


def tab_separated(dictionary: Dictionary) -> str:
    rows = ((term.replace("\t", " ") for term in entry) for entry in dictionary.entries.items())
    return "\n".join("\t".join(row) for row in rows)
