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
from dragoman.text.segments import Segment

_PROLOGUE = re.compile(r"\s*(?:<\?xml\s|<!DOCTYPE\s)")


class XmlText:
    warnings = ()

    def __init__(self, text: str, format: XmlFormat) -> None:
        self._format = format
        # A fragment may have text at its top, or several elements.
        self._wrapping = ("", "") if _PROLOGUE.match(text) else ("<_>", "</_>")
        self._splice = Splice(text.join(self._wrapping))
        with nesting_limited():
            self._read_block(parse_xml(self._splice))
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
            if name in format.splitting_tags:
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
                kind = Kind.STOP if name in self._format.splitting_tags else Kind.POINT
                content.append(Inline(kind, element.span))
            else:
                children, close = self._inline(element.children), element.end_tag
                group = Inline(Kind.GROUP, element.start_tag, children=children, close=close)
                stop = [Inline(Kind.STOP)] if name in self._format.splitting_tags else []
                content += [*stop, group, *stop]
        return content

    def _words(self, text: str) -> list[Inline]:
        first, *others = text.split("\n") if self._format.newlines_split else [text]
        content = collapsed(first)
        for line in others:
            content += [Inline(Kind.STOP, "\n"), *collapsed(line)]
        return content

    def _name(self, element: Element) -> str:
        return "" if element.name.startswith("#") else tag_name(self._splice, element)
