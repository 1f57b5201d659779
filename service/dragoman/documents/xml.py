"""XML of any vocabulary, as a whole document or as a fragment."""

import re
from collections.abc import Sequence
from itertools import groupby

from dragoman.documents import XmlFormat
from dragoman.documents.inline import Inline, Kind, collapsed, translate_inline
from dragoman.documents.limits import nesting_limited
from dragoman.documents.splice import Span, Splice
from dragoman.documents.tree import Element, escape, tag_name
from dragoman.documents.xml_tree import parse_xml
from dragoman.text.segments import OBJECT, Segment

_PROLOGUE = re.compile(r"\s*(?:<\?xml\s|<!DOCTYPE\s)")


class XmlText:
    warnings = ()

    def __init__(self, text: str, format: XmlFormat) -> None:
        self._format = format
        # A fragment may have text at its top, or several elements.
        self._wrapping = ("", "") if _PROLOGUE.match(text) else ("<_>", "</_>")
        self._splice = Splice(text.join(self._wrapping))
        root = parse_xml(self._splice)
        self._splitting: set[Element] = set()
        # Children come before their parents, since an element that holds a splitting one splits.
        for element in reversed(list(root.walk())):
            name = self._name(element)
            if name in format.splitting_tags or not self._splitting.isdisjoint(element.children):
                self._splitting.add(element)
        with nesting_limited():
            self._read_block(root)
        self.segments = self._splice.segments

    def write(self, translations: Sequence[Segment]) -> str:
        start, end = self._wrapping
        return self._splice.write(translations).removeprefix(start).removesuffix(end)

    def _read_block(self, element: Element) -> None:
        format = self._format
        if self._name(element) in format.ignore_tags:
            return
        has_words = any(child.data.strip() for child in element.children)

        def stands_apart(child: Element) -> bool:
            name = self._name(child)
            if child in self._splitting:
                return True
            is_inline = name in format.non_splitting_tags or name in format.ignore_tags
            is_outline = format.outline_detection and not has_words
            return is_outline and bool(child.children) and not is_inline

        for is_block, group in groupby(element.children, stands_apart):
            children = list(group)
            if is_block:
                for child in children:
                    self._read_block(child)
            else:
                span = Span(children[0].start, children[-1].end)
                translate_inline(self._splice, span, self._inline(children), escape)

    def _inline(self, elements: Sequence[Element]) -> list[Inline]:
        content: list[Inline] = []
        for element in elements:
            name = self._name(element)
            if element.name == "#text":
                content += self._words(element.data)
            elif name in self._format.ignore_tags:
                content.append(Inline(Kind.VERBATIM, element.span, element.text))
            elif not element.children:
                content.append(Inline(Kind.POINT, element.span, self._stand_in(element)))
            else:
                children, close = self._inline(element.children), element.end_tag
                content.append(
                    Inline(Kind.GROUP, element.start_tag, children=children, close=close)
                )
        return content

    def _stand_in(self, empty: Element) -> str:
        """An empty element that stands where a word would is a placeholder for one."""
        before, after = self._splice.source[empty.start - 1], self._splice.source[empty.end]
        return OBJECT if self._name(empty) and before.isspace() and not after.isalnum() else ""

    def _words(self, text: str) -> list[Inline]:
        first, *others = text.split("\n") if self._format.newlines_split else [text]
        content = collapsed(first)
        for line in others:
            content += [Inline(Kind.STOP, "\n"), *collapsed(line)]
        return content

    def _name(self, element: Element) -> str:
        return "" if element.name.startswith("#") else tag_name(self._splice, element)
