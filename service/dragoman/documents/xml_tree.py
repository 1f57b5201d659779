"""Parses XML. Nothing outside the text is ever read, and no entity is ever expanded."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NoReturn
from xml.parsers import expat

from dragoman.documents.splice import Splice
from dragoman.documents.tree import Element, TreeBuilder, declare_utf8
from dragoman_models.errors import InvalidInput

# A file may give a namespace any prefix, so elements are named by these. The patterns cover both
# the transitional and the strict namespaces of Office.
_PREFIXES = {
    "w": r"wordprocessingml/(2006/)?main$",
    "a": r"drawingml/(2006/)?main$",
    "c": r"drawingml/(2006/)?chart$",
    "p": r"presentationml/(2006/)?main$",
    "x": r"spreadsheetml/((2006/)?main|2018/threadedcomments)$",
    "dc": r"purl.org/dc/elements",
    "text": r"opendocument:xmlns:text:",
    "svg": r"opendocument:xmlns:svg-compatible:",
    "xliff": r"xliff:document:",
}
_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")


def parse_xml(splice: Splice, discard: Callable[[Element], bool] | None = None) -> Element:
    """Returns the root. Other namespaces than those above are all `_`, and attributes have none.

    Elements that `discard` picks as they end are left out, and do not count against the limit.
    """
    declare_utf8(splice)
    try:
        tree = _Parser(splice.source, discard).parse()
    except expat.ExpatError as error:
        raise InvalidInput(f"The XML is damaged ({error}). Mend it or save it again.") from error
    return next(element for element in tree.children if element.name != "#comment")


class _Parser:
    def __init__(self, source: str, discard: Callable[[Element], bool] | None) -> None:
        self._source = source
        self._discard = discard
        self._tree = TreeBuilder(len(source))
        self._counts: list[int] = []
        self._text: list[str] = []
        # Templates often leave a line before the declaration, where XML allows none.
        self._offset = self._markup_end = len(source) - len(source.lstrip())
        self._data = source.lstrip().encode()
        self._byte_offset = 0
        self._expat = expat.ParserCreate("utf-8", " ")

    def parse(self) -> Element:
        parser = self._expat
        parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text.append
        parser.CommentHandler = lambda _: self._comment("-->")
        parser.ProcessingInstructionHandler = lambda *_: self._comment("?>")
        parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
        parser.AttlistDeclHandler = _refuse_entity
        try:
            parser.Parse(self._data, True)
        finally:
            del self._expat  # It refers back to this object, which would keep the tree alive.
        return self._tree.root

    def _arrive(self) -> int:
        """Adds the text before the markup that is being reported, and returns where that starts."""
        byte_offset = self._expat.CurrentByteIndex
        self._offset += len(self._data[self._byte_offset : byte_offset].decode())
        self._byte_offset = byte_offset
        if self._text:
            start, end = self._markup_end, self._offset
            self._tree.add(Element("#text", start, start, end, end, data="".join(self._text)))
            self._text.clear()
        return self._offset

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        start = self._arrive()
        tag = _TAG.match(self._source, start)
        assert tag is not None
        end = self._markup_end = tag.end()
        local = {key.rpartition(" ")[2]: value for key, value in attributes.items()}
        self._counts.append(self._tree.count)
        self._tree.open(Element(_name(name), start, end, end, end, local))

    def _end(self, _: str) -> None:
        element = self._tree.open_elements[-1]
        if self._source[element.inner_start - 2] == "/":
            self._tree.close(element.end, element.end)
        else:
            start = self._arrive()
            self._markup_end = self._source.index(">", start) + 1
            self._tree.close(start, self._markup_end)
        count = self._counts.pop()
        if self._discard and self._counts and self._discard(element):
            self._tree.open_elements[-1].children.pop()
            self._tree.count = count

    def _comment(self, terminator: str) -> None:
        start = self._arrive()
        end = self._markup_end = self._source.index(terminator, start + 2) + len(terminator)
        self._tree.add(Element("#comment", start, end, end, end))


@lru_cache(maxsize=1024)
def _name(expanded: str) -> str:
    namespace, _, local = expanded.rpartition(" ")
    known = (prefix for prefix, pattern in _PREFIXES.items() if re.search(pattern, namespace))
    return f"{next(known, '_')}:{local}"


def _refuse_entity(name: str, *_: object) -> NoReturn:
    raise InvalidInput(
        f"The XML relies on a DTD to define {name[:40]!r}, and DTDs are not read. "
        "Save it with its entities written out."
    )
