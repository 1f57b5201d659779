"""HTML and XHTML, as whole pages or as fragments."""

import re
from collections.abc import Sequence
from html import unescape
from itertools import groupby

from dragoman.documents.html_tree import BLOCKS, parse_html
from dragoman.documents.inline import Inline, Kind, collapsed, translate_inline
from dragoman.documents.splice import Span, Splice, TextFile
from dragoman.documents.tree import (
    TEXT_ESCAPES,
    Element,
    declare_utf8,
    names,
    set_attribute,
    translate_attribute,
)
from dragoman.text.segments import OBJECT

CODE = names("code kbd samp tt var pre xmp script style math textarea iframe")
_SILENT = {"script", "style", "rt", "rp"}
_FIGURES = {"img", "input", "select", "svg", "video", "audio", "canvas", "object", "embed"}
_SVG_BLOCKS = {"text", "desc"}
_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label", "aria-description")
_DESCRIPTIONS = {
    "description",
    *(f"{site}:{field}" for site in ("og", "twitter") for field in ("title", "description")),
}
_RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}
_ENTITY = re.compile(r"&#?\w{1,32};")


def read(data: bytes, target: str) -> TextFile:
    return TextFile(data, lambda splice: fill_file(splice, target), declares_encoding=True)


def fill(splice: Splice, target: str) -> Element:
    root = parse_html(splice.source)
    _Reader(splice).read(root)
    if (page := root.child("html")) and is_translated(page, True):
        _set_language(splice, page, target)
    return root


def fill_file(splice: Splice, target: str) -> None:
    """Unlike a string, a file also gets the declarations that it lacks."""
    root = fill(splice, target)
    _declare_encoding(splice, root)
    page = root.child("html")
    if page and is_translated(page, True) and not page.attributes.keys() & {"lang", "xml:lang"}:
        set_attribute(splice, page, "lang", target)


class _Reader:
    def __init__(self, splice: Splice) -> None:
        self._splice = splice
        self._escapes = TEXT_ESCAPES | _entities_in_use(splice.source)
        self._blocks: set[Element] = set()

    def read(self, root: Element) -> None:
        # Children come before their parents, since an element that holds a block acts as one.
        for element in reversed(list(root.walk())):
            name = element.name.removeprefix("/")
            if (
                name in BLOCKS
                or name in _SVG_BLOCKS
                or (name not in _FIGURES and not self._blocks.isdisjoint(element.children))
            ):
                self._blocks.add(element)
        self._read_block(root, translated=True)

    def _read_block(self, element: Element, translated: bool) -> None:
        translate_attributes(self._splice, element, translated)
        translated = is_translated(element, translated)
        for is_block, group in groupby(element.children, self._blocks.__contains__):
            children = list(group)
            if is_block or not translated or _is_menu(children):
                for child in children:
                    self._read_block(child, translated)
            else:
                span = Span(children[0].start, children[-1].end)
                translate_inline(self._splice, span, self._inline(children), self._escape)

    def _inline(self, elements: Sequence[Element]) -> list[Inline]:
        content: list[Inline] = []
        for element in elements:
            if element.name == "#text":
                content += collapsed(element.data)
            else:
                content.append(self._inline_element(element))
        return content

    def _inline_element(self, element: Element) -> Inline:
        name = element.name
        if name in ("br", "/br"):
            return Inline(Kind.LINE_BREAK, element.span)
        if name in _FIGURES or name in _SILENT or not element.children:
            self._read_block(element, translated=True)
            return Inline(Kind.POINT, element.span, OBJECT if name in _FIGURES else "")
        if not is_translated(element, True):
            self._read_block(element, translated=True)
            return Inline(Kind.VERBATIM, element.span, element.text)
        translate_attributes(self._splice, element, True)
        children = self._inline(element.children)
        return Inline(Kind.GROUP, element.start_tag, children=children, close=element.end_tag)

    def _escape(self, text: str) -> str:
        return text.translate(self._escapes)


def is_translated(element: Element, inherited: bool) -> bool:
    """Whether the content of `element` is to be translated."""
    return element.name not in CODE and _is_allowed(element, inherited)


def translate_attributes(splice: Splice, element: Element, inherited: bool) -> None:
    if not element.attributes or not _is_allowed(element, inherited):
        return
    attributes = list(_ATTRIBUTES)
    if element.name == "input" and element.get("type").lower() in ("button", "submit", "reset"):
        # The value of a button with a name is sent to the server.
        attributes += [] if element.get("name") else ["value"]
    elif element.name in ("option", "optgroup", "track"):
        attributes.append("label")
    elif element.name == "meta":
        is_description = (element.get("name") or element.get("property")).lower() in _DESCRIPTIONS
        attributes += ["content"] if is_description else []
    elif element.name in ("link", "style"):
        return  # Their titles name style sheets.
    for name in attributes:
        translate_attribute(splice, element, name)


def _is_allowed(element: Element, inherited: bool) -> bool:
    if "notranslate" in element.get("class").split():
        return False
    setting = element.attributes.get("translate", "inherit").strip().lower()
    return {"no": False, "yes": True, "": True}.get(setting, inherited)


def _is_menu(elements: Sequence[Element]) -> bool:
    """Links with no words between them are not a sentence."""
    worded = [item for item in elements if item.children or any(map(str.isalnum, item.data))]
    return len(worded) > 1 and all(item.name in ("a", "label") for item in worded)


def _entities_in_use(source: str) -> dict[int, str]:
    """So that what the source escapes by choice, such as `&nbsp;` or `&quot;`, stays escaped."""
    spellings = {unescape(entity): entity for entity in dict.fromkeys(_ENTITY.findall(source))}
    return {
        ord(character): entity
        for character, entity in spellings.items()
        if len(character) == 1 and (character in "\"'" or not character.isascii())
    }


def _set_language(splice: Splice, page: Element, target: str) -> None:
    old = page.get("lang") or page.get("xml:lang")
    for element in page.walk(lambda element: _is_allowed(element, True)):
        for name in ("lang", "xml:lang"):
            if old and element.get(name) == old:
                set_attribute(splice, element, name, target)
    direction = "rtl" if target in _RIGHT_TO_LEFT else "ltr"
    if (page.get("dir").lower() or "ltr") not in (direction, "auto"):
        set_attribute(splice, page, "dir", direction)


def _declare_encoding(splice: Splice, root: Element) -> None:
    is_declared = declare_utf8(splice)
    for meta in root.find("meta"):
        if charset := meta.get("charset"):
            name, value = "charset", "utf-8"
        elif meta.get("http-equiv").lower() == "content-type":
            charset, name, value = meta.get("content"), "content", "text/html; charset=utf-8"
        else:
            continue
        is_declared = True
        if not charset.lower().endswith("utf-8"):
            set_attribute(splice, meta, name, value)
    parent = next(root.find("head"), None) or root.child("html")
    if parent and not is_declared and "xmlns" not in (root.child("html") or root).attributes:
        splice.insert(parent.inner_start, '<meta charset="utf-8">')
