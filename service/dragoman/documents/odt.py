"""OpenDocument text."""

from collections.abc import Hashable, Iterator

from dragoman.documents.inline import Inline, Kind, Style, collapsed, translate_inline
from dragoman.documents.office import locale_of
from dragoman.documents.package import ENCRYPTED, Package
from dragoman.documents.splice import Splice
from dragoman.documents.tree import Element, escape, names, set_attribute, translate_content
from dragoman.text.segments import OBJECT
from dragoman_models.errors import InvalidInput

_MANIFEST = "META-INF/manifest.xml"
_UNSEEN_ATTRIBUTES = names("name family rsid language country")
_CONTAINERS = names("text:a text:meta text:bookmark-ref text:reference-ref text:sequence-ref")
_LABELS = names("svg:title svg:desc dc:title dc:subject dc:description")
_CODE_STYLE = "Source_20_Text"


def read(data: bytes, target: str) -> Package:
    package = Package(data)
    # Not parsed, since old manifests leave it to their DTD to declare the namespace.
    if _MANIFEST in package.archive and "encryption-data" in package.part(_MANIFEST).source:
        raise InvalidInput(ENCRYPTED)
    if any(name.startswith("Object ") for name in package.archive.names):
        package.whole.warn("Embedded objects, such as charts, were not translated.")
    for name in ("content.xml", "styles.xml", "meta.xml"):
        if name == "content.xml" or name in package.archive:
            _Part(*package.xml(name)).fill(locale_of(target))
    return package


class _Part:
    def __init__(self, splice: Splice, root: Element) -> None:
        self._splice = splice
        self._root = root
        styles = root.child("_:automatic-styles")
        self._looks = (
            {style.get("name"): _look(style) for style in styles.children} if styles else {}
        )

    def fill(self, locale: str) -> None:
        for element in self._root.walk(_holds_prose):
            if element.name in ("text:p", "text:h"):
                content = list(self._content(element, Style(())))
                translate_inline(self._splice, element.inner, content, escape)
            elif element.name in _LABELS:
                translate_content(self._splice, element)
            elif element.name == "dc:language" and element.children:
                self._splice.replace(element.inner, locale)
            elif element.get("language") not in ("", "zxx", "none") and element.get("country"):
                set_attribute(self._splice, element, "language", locale.partition("-")[0])
                set_attribute(self._splice, element, "country", locale.rpartition("-")[2])

    def _content(self, parent: Element, style: Style) -> Iterator[Inline]:
        for element in parent.children:
            name = element.get("style-name")
            if element.name == "#text":
                yield from collapsed(element.data, style)
            elif element.name == "text:span" and name != _CODE_STYLE:
                look = self._looks.get(name, name)
                key = (style.key, look) if look else style.key
                tags = (style.open, element.start_tag), (element.end_tag, style.close)
                yield from self._content(element, Style(key, *tags))
            elif element.name in _CONTAINERS and element.children:
                children = list(self._content(element, style))
                yield Inline(
                    Kind.GROUP, element.start_tag, children=children, close=element.end_tag
                )
            elif element.name != "text:soft-page-break":
                item = _mark(element)
                item.source = (style.open, element.span, style.close)
                yield item


def _look(style: Element) -> Hashable:
    """LibreOffice makes a style for each editing session, with nothing in it but a revision id."""
    attributes = (item for element in style.walk() for item in element.attributes.items())
    return frozenset(item for item in attributes if item[0] not in _UNSEEN_ATTRIBUTES)


def _holds_prose(element: Element) -> bool:
    is_value = element.name == "_:table-cell" and element.get("value-type") not in ("", "string")
    return not is_value and element.name != "text:tracked-changes"


def _mark(element: Element) -> Inline:
    name, _, half = element.name.rpartition("-")
    if element.name == "text:s":
        return Inline(Kind.SPACE if element.get("c") in ("", "1", "2") else Kind.STOP)
    if element.name in ("text:tab", "text:line-break"):
        return Inline(Kind.STOP if element.name == "text:tab" else Kind.LINE_BREAK)
    if element.name == "_:annotation" and element.get("name"):
        name, half = element.name, "start"
    if half in ("start", "end"):
        key = (name, element.get("name"), element.get("id"), element.get("change-id"))
        return Inline(Kind.START if half == "start" else Kind.END, key=key)
    if element.name.startswith("text:") and element.name != "text:note" and element.children:
        return Inline(Kind.VERBATIM, text=element.text)  # A field.
    return Inline(Kind.POINT, text=OBJECT if element.get("anchor-type") == "as-char" else "")
