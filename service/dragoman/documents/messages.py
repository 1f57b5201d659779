"""The strings of a user interface, which often hold tags, entities and line breaks of their own."""

import re
from collections.abc import Callable
from html import unescape

from dragoman.documents.inline import Inline, Kind, Passage
from dragoman.documents.splice import Draft, Splice

_MARKUP = re.compile(
    r"""(?P<tag><(?P<slash>/?)(?P<name>[\w:-]++)(?:\s[^<>]*+)?/?>)
    | (?P<line_break>(?<![ \t])[ \t]*+(?:\r\n?|\n)[ \t]*+) | (?P<stop>\t|[ ]\|[ ])
    | (?P<verbatim>&\#?\w{1,32}; | <[/!?a-zA-Z]\w*+)""",
    re.VERBOSE,
)
_CLOSING_TAG = re.compile(r"</([\w:-]+)")
_TAG_START = re.compile(r"<(?=[/!?a-zA-Z]|\d+/?>)")
_CODE = ("code", "kbd", "samp", "tt")


def message_content(text: str, encode: Callable[[str], str] = str) -> list[Inline]:
    """`encode` spells markup as the file that holds the message would."""
    content: list[Inline] = []
    closed = set(_CLOSING_TAG.findall(text))
    position = 0
    while match := _MARKUP.search(text, position):
        content += _words(text[position : match.start()])
        name, position = match["name"], match.end()
        if name in _CODE and name in closed and not match["slash"]:
            end = text.find(f"</{name}>", position)
            position = len(text) if end < 0 else end + len(f"</{name}>")
            content.append(Inline(Kind.VERBATIM, encode(text[match.start() : position])))
        else:
            kind = _kind(match, closed)
            stands_as = unescape(match[0]) if kind is Kind.VERBATIM else ""
            content.append(Inline(kind, encode(match[0]), stands_as, key=name))
    return content + _words(text[position:])


def add_message(splice: Splice, text: str) -> Callable[[Draft], str]:
    """Asks for a translation, and returns the way to look it up."""
    passage = Passage(message_content(text))
    look_up = splice.add(passage.segment)

    def render(draft: Draft) -> str:
        translation = look_up(draft)
        return (
            text if translation == passage.segment else passage.render(translation, draft, defuse)
        )

    return render


def defuse(words: str) -> str:
    """Where nothing can be escaped, this keeps a model's output from being read as a tag."""
    return _TAG_START.sub("‹", words)


def _words(text: str) -> list[Inline]:
    words = text.strip(" ")
    if not words:
        return [Inline(Kind.SPACE, text)] if text else []
    before, _, after = text.partition(words)
    return [*_words(before), Inline(Kind.TEXT, text=words), *_words(after)]


def _kind(match: re.Match[str], closed: set[str]) -> Kind:
    if match["line_break"] or match["name"] in ("br", "BR"):
        return Kind.LINE_BREAK
    if match["stop"] or match["name"] in ("p", "li", "div", "ul", "ol"):
        return Kind.STOP
    if match["name"] in closed and not match[0].endswith("/>"):
        return Kind.END if match["slash"] else Kind.START
    return Kind.VERBATIM
