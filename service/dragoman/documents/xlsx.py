"""Excel workbooks. Text cells stay text cells, and formulas keep their results."""

import fnmatch
import re
from collections.abc import Sequence
from functools import partial

from dragoman.documents.inline import Inline, Kind, Passage, Style, translate_inline
from dragoman.documents.office import fill_part, text_parts
from dragoman.documents.package import Package
from dragoman.documents.runs import run_style
from dragoman.documents.splice import Draft, Splice
from dragoman.documents.tree import (
    Element,
    attribute_span,
    escape,
    names,
    quote,
    set_attribute,
    tag_name,
    translate_attribute,
    translate_content,
)
from dragoman.text.segments import Segment

_FORMULAS = names("x:f x:formula x:formula1 x:definedName x:calculatedColumnFormula _:f")
_MARGINS = {f"x:{page}{edge}" for page in ("odd", "even", "first") for edge in ("Header", "Footer")}
_LITERAL = re.compile(r'(search\(|find\()?"((?:[^"]|"")*+)"')
_COLUMN = re.compile(r"\[@?((?:'.|[^][])*+)\]")
_MARGIN_CODE = re.compile(r'(&"[^"]*"|&\d+|&K[\dA-Fa-f+-]{6}|&[^&])|((?:&&|[^&])+)')
_CODED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")
_MAX_PATTERNS = 200
_MAX_LABEL_LENGTH = 255


def read(data: bytes, target: str) -> Package:
    return _Workbook(data, target)


class _Workbook(Package):
    def __init__(self, data: bytes, target: str) -> None:
        super().__init__(data)
        parts = [self.xml(name, _is_plain_data) for name in text_parts(self, ("xl/",))]
        self._looked_up = _LookedUp([root for _, root in parts])
        self._has_text_formulas = any(' t="str"' in splice.source for splice, _ in parts)
        self._columns: dict[str, int] = {}
        for splice, root in parts:
            for column in root.find("x:tableColumn"):
                self._add_column(splice, column)
        for splice, root in parts:
            fill_part(splice, root, target)
            for element in root.walk():
                self._add(splice, element)

    def write(self, translations: Sequence[Segment]) -> bytes:
        """Excel refuses a table in which two columns have one name."""
        usable = list(translations)
        taken = {name.casefold() for name in self._columns}
        for index in self._columns.values():
            name = " ".join(escape(usable[index].text).split())
            if not name or name.casefold() in taken or len(name) > _MAX_LABEL_LENGTH:
                usable[index] = self.segments[index]
            taken.add(name.casefold())
        return super().write(usable)

    def _add_column(self, splice: Splice, column: Element) -> None:
        """A table names each column twice, here and in a cell, and the two must agree."""
        name = _decoded(column.get("name"))
        span = attribute_span(splice, column, "name")
        if span and name not in self._looked_up:
            if name not in self._columns:
                self._columns[name] = len(self.segments)
                self.segments.append(Segment(name))
            splice.edit(span, partial(self._column_name, name, None))

    def _column_name(self, name: str, text_tag: str | None, draft: Draft) -> str | None:
        new = draft.translations[self._columns[name]].text
        if new == name:
            return None
        if text_tag:
            return _text_element(text_tag, new)
        return quote(_encoded(new).replace("\n", "_x000a_"))

    def _add(self, splice: Splice, element: Element) -> None:
        if element.name in ("x:si", "x:is", "x:text"):
            self._add_string(splice, element)
        elif element.name in _MARGINS:
            _add_margin(splice, element)
        elif element.name == "x:calcPr" and self._has_text_formulas:
            # Their stored results are still in the old language.
            set_attribute(splice, element, "fullCalcOnLoad", "1")
        elif element.name == "x:dataValidation":
            for name in ("prompt", "error"):
                translate_attribute(splice, element, name, _MAX_LABEL_LENGTH)
                translate_attribute(splice, element, f"{name}Title", 32)

    def _add_string(self, splice: Splice, string: Element) -> None:
        parts = [e for e in string.walk(lambda e: e.name != "x:rPh") if e.name == "x:t"]
        text = _decoded("".join(part.text for part in parts))
        if not parts:  # A threaded comment.
            translate_content(splice, string)
        elif string.name != "x:text" and text in self._looked_up:
            splice.warn("Cells whose text a formula, list or pivot table relies on were kept.")
        elif string.name != "x:text" and text in self._columns:
            splice.edit(string.inner, partial(self._column_name, text, tag_name(splice, parts[0])))
        elif string.child("x:t"):
            tag = tag_name(splice, parts[0])
            passage = Passage(_lines(text, Style()))
            splice.translate(string.inner, passage.segment, partial(_plain_string, passage, tag))
        else:
            runs = [run for run in string.children if run.name == "x:r"]
            content = [item for run in runs for item in _run_lines(splice, run)]
            translate_inline(splice, string.inner, content, lambda words: escape(_encoded(words)))


class _LookedUp:
    """The texts that formulas compare cells with, or call columns by."""

    def __init__(self, roots: Sequence[Element]) -> None:
        self._texts: set[str] = set()
        self._patterns: set[str] = set()
        for element in (element for root in roots for element in root.walk()):
            if element.name == "x:cacheField":
                self._texts.add(_decoded(element.get("name")).casefold())
            elif element.name in _FORMULAS:
                self._add_formula(element.text.casefold(), is_list=element.name == "x:formula1")
        patterns = sorted(self._patterns)[:_MAX_PATTERNS]
        self._pattern = re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")

    def __contains__(self, text: str) -> bool:
        return text.casefold() in self._texts or bool(self._pattern.match(text.casefold()))

    def _add_formula(self, formula: str, is_list: bool) -> None:
        self._texts.update(re.sub("'(.)", r"\1", name) for name in _COLUMN.findall(formula))
        for search, quoted in _LITERAL.findall(formula):
            literal = quoted.replace('""', '"').lstrip("<>=")
            self._texts.update(map(str.strip, literal.split(",")) if is_list else [literal])
            if (search or "*" in literal) and sum(map(str.isalpha, literal)) > 2:
                self._patterns.add(f"*{literal}*" if search else literal)


def _is_plain_data(element: Element) -> bool:
    """Most of a sheet: cells with no text of their own, and formulas that name none."""
    if element.name == "x:f":
        return not any(character in element.text for character in '"[')
    return element.name == "x:v" or (element.name in ("x:c", "x:row") and not element.children)


def _run_lines(splice: Splice, run: Element) -> list[Inline]:
    return _lines(_decoded((run.child("x:t") or run).text), run_style(splice, run))


def _lines(text: str, style: Style) -> list[Inline]:
    return [
        Inline(Kind.LINE_BREAK, (style.open, "\n", style.close))
        if "\n" in line
        else Inline(Kind.TEXT, text=line, style=style)
        for line in re.split(r"(\r*\n)", text)
        if line
    ]


def _plain_string(passage: Passage, tag: str, translation: Segment, draft: Draft) -> str:
    return _text_element(tag, passage.render(translation, draft, str))


def _text_element(tag: str, text: str) -> str:
    return f'<{tag} xml:space="preserve">{escape(_encoded(text))}</{tag}>'


def _add_margin(splice: Splice, element: Element) -> None:
    """A header or footer, in which `&P` is the page, `&L` starts the left part, and so on."""
    kinds = dict.fromkeys("LCR", Kind.STOP) | dict.fromkeys("PNDTZFAG", Kind.VERBATIM)
    content = [
        item
        for code, words in _MARGIN_CODE.findall(element.text)
        for item in (
            [Inline(kinds.get(code[1], Kind.START), escape(code))]
            if code
            else _lines(words.replace("&&", "&"), Style())
        )
    ]
    translate_inline(splice, element.inner, content, lambda words: escape(words.replace("&", "&&")))


def _decoded(text: str) -> str:
    units = _CODED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), text)
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _encoded(text: str) -> str:
    return _CODED_CHARACTER.sub(r"_x005F\g<0>", text)
