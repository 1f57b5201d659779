"""The text of one Markdown block, with its emphasis, links, code and tags."""

import re
from collections.abc import Iterator, Sequence

from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token

from dragoman.documents import html
from dragoman.documents.html_tree import BLOCKS, VOID, parse_html
from dragoman.documents.inline import Inline, Kind, Passage, collapsed
from dragoman.documents.lines import SHORTEST_WRAPPED_LINE, ends_sentence
from dragoman.documents.markdown_parser import Environment, parse_inline
from dragoman.documents.markdown_writer import Delimiter, Writer, escape
from dragoman.documents.splice import Source, Span, Splice
from dragoman.text.segments import OBJECT

_TITLE = re.compile(r"""\s("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')\s*+\)?$""")
_DIALECT_KINDS = {"stop": Kind.STOP, "point": Kind.POINT, "verbatim": Kind.VERBATIM}


def fill_inline(splice: Splice, environment: Environment, is_paragraph: bool) -> None:
    tokens = parse_inline(splice.source, environment)
    lines = splice.source.split("\n")
    width = max(map(len, lines))
    is_wrapped = width >= SHORTEST_WRAPPED_LINE and not all(map(ends_sentence, lines[:-1]))
    is_wrapped &= any(token.type == "softbreak" for token in tokens)
    passage = Passage(list(_content(splice, tokens, is_wrapped)))
    writer = Writer(passage, tokens, environment, is_paragraph, width if is_wrapped else None)
    splice.translate(Span(0, len(splice.source)), passage.segment, writer.write)


def translate_title(splice: Splice, span: Span) -> None:
    """The quoted title at the end of a link, an image or a link's definition."""
    if title := _TITLE.search(splice.source, *span):
        splice.translate_text(Span(*title.span(1)), unescapeAll(title[1][1:-1]), _quoted)


def _quoted(title: str) -> str:
    return '"' + re.sub(r'["\\]|&(?=#?\w+;)', r"\\\g<0>", " ".join(title.split())) + '"'


def _content(splice: Splice, tokens: Sequence[Token], is_wrapped: bool) -> Iterator[Inline]:
    remaining = iter(tokens)
    for token in remaining:
        match token.type:
            case "text" | "text_special":
                yield from collapsed(token.content)
            case "softbreak":
                yield Inline(Kind.SPACE if is_wrapped else Kind.LINE_BREAK, "\n")
            case "link_open" if token.markup == "autolink":
                address = next(remaining).content
                yield Inline(Kind.VERBATIM, next(remaining).meta["span"], address)
            case "html_inline":
                yield _tag(splice, token, remaining)
            case _:
                yield _construct(splice, token)


def _construct(splice: Splice, token: Token) -> Inline:
    span: Span = token.meta.get("span", Span(0, 0))
    match token.type:
        case "hardbreak":
            return Inline(Kind.STOP, "\\\n" if span.end else "  \n")
        case "link_open":
            return Inline(Kind.START, "[", key="link")
        case "link_close":
            return Inline(Kind.END, _link_end(splice, span, token.meta["label_end"]), key="link")
        case "image":
            return _image(splice, span, token)
        case "code_inline":
            return Inline(Kind.VERBATIM, span, token.content)
        case _ if token.nesting:
            kind = Kind.START if token.nesting > 0 else Kind.END
            return Inline(kind, Delimiter.of(token), key=token.markup)
        case _:
            return Inline(_DIALECT_KINDS[token.type], span)


def _link_end(splice: Splice, link: Span, label_end: int) -> Source:
    end = Span(label_end, link.end)
    if splice[end] in ("]", "][]"):
        # The link's text is also the name of its definition, which keeps the old one.
        label = splice.source[link.start + 1 : label_end]
        return f"][{' '.join(label.split())}]"
    translate_title(splice, end)
    return end


def _image(splice: Splice, span: Span, token: Token) -> Inline:
    alt = Span(span.start + 2, span.start + 2 + len(token.content))
    children = token.children or []
    is_own_label = splice.source[alt.end : span.end] in ("]", "][]")
    if (
        children
        and not is_own_label
        and all(child.type in ("text", "text_special", "softbreak") for child in children)
    ):
        text = "".join(child.content or " " for child in children)
        splice.translate_text(alt, text, lambda new: escape(" ".join(new.split())))
    translate_title(splice, Span(alt.end, span.end))
    return Inline(Kind.POINT, span, OBJECT)


def _tag(splice: Splice, token: Token, remaining: Iterator[Token]) -> Inline:
    """Takes the content of an element that is not translated from `remaining`."""
    span: Span = token.meta["span"]
    element = parse_html(token.content).children[0]
    element.start, element.inner_start = span
    html.translate_attributes(splice, element, True)
    name = element.name.removeprefix("/")
    if name == "br" or name in BLOCKS:
        return Inline(Kind.LINE_BREAK if name == "br" else Kind.STOP, span)
    if name in VOID or name == "#comment" or token.content.endswith("/>"):
        return Inline(Kind.POINT, span, OBJECT if name == "img" else "")
    if name != element.name:
        return Inline(Kind.END, span, key=name)
    if html.is_translated(element, True):
        return Inline(Kind.START, span, key=name)
    depth = 1
    for tag in (tag for tag in remaining if tag.type == "html_inline"):
        depth += {name: 1, f"/{name}": -1}.get(parse_html(tag.content).children[0].name, 0)
        if not depth:
            inner = Span(span.end, tag.meta["span"].start)
            return Inline(Kind.VERBATIM, Span(span.start, tag.meta["span"].end), splice[inner])
    return Inline(Kind.VERBATIM, Span(span.start, len(splice.source)))
