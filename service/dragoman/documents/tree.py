"""A tree of HTML or XML elements that know where they stand in the source."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from dragoman.documents.limits import MAX_ELEMENTS, check_depth
from dragoman.documents.splice import Span, Splice
from dragoman_models.errors import TooLarge

ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+("[^"]*+"?|'[^']*+'?|[^\s>]*+))?""")
_TAG_NAME = re.compile(r"<([^\s/>]+)")
_XML_DECLARATION = re.compile(r"""\s*<\?xml\s(?:[^>]*?encoding\s*=\s*["']([\w.-]+))?""")
_FORBIDDEN = dict.fromkeys(
    [*range(9), 11, 12, *range(14, 32), *range(0xD800, 0xE000), 65534, 65535]
)
TEXT_ESCAPES = _FORBIDDEN | str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_QUOTE_ESCAPES = str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})


@dataclass(slots=True, eq=False)
class Element:
    """Text and comments are elements too, named `#text` and `#comment`."""

    name: str
    start: int
    inner_start: int
    inner_end: int
    end: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element"] = field(default_factory=list)
    data: str = ""

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def inner(self) -> Span:
        return Span(self.inner_start, self.inner_end)

    @property
    def start_tag(self) -> Span:
        return Span(self.start, self.inner_start)

    @property
    def end_tag(self) -> Span:
        return Span(self.inner_end, self.end)

    @property
    def text(self) -> str:
        return "".join([element.data for element in self.walk()])

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def child(self, name: str) -> "Element | None":
        return next((child for child in self.children if child.name == name), None)

    def walk(self, enter: Callable[["Element"], bool] | None = None) -> Iterator["Element"]:
        """This element and its descendants in source order, less those that `enter` rules out."""
        stack = [self]
        while stack:
            element = stack.pop()
            if enter is None or enter(element):
                yield element
                stack += reversed(element.children)

    def find(self, *wanted: str) -> Iterator["Element"]:
        return (element for element in self.walk() if element.name in wanted)


class TreeBuilder:
    def __init__(self, length: int) -> None:
        self.root = Element("#root", 0, 0, length, length)
        self.open_elements = [self.root]
        self.count = 0

    def add(self, element: Element) -> None:
        self.count += 1
        if self.count > MAX_ELEMENTS:
            raise TooLarge(f"The text has more than {MAX_ELEMENTS:,} elements. Split it.")
        self.open_elements[-1].children.append(element)

    def open(self, element: Element) -> None:
        check_depth(len(self.open_elements))
        self.add(element)
        self.open_elements.append(element)

    def close(self, start: int, end: int) -> None:
        element = self.open_elements.pop()
        element.inner_end, element.end = start, end


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def escape(text: str) -> str:
    """Also drops the characters that XML forbids."""
    return text.translate(TEXT_ESCAPES)


def quote(text: str) -> str:
    return f'"{escape(text).translate(_QUOTE_ESCAPES)}"'


def tag_name(splice: Splice, element: Element) -> str:
    """As the source spells it, with its prefix."""
    match = _TAG_NAME.match(splice.source, element.start)
    return match[1] if match else ""


def attribute_span(splice: Splice, element: Element, name: str) -> Span | None:
    """Where the value stands, with its quotes. `name` is in lower case, without a prefix."""
    start = element.start + 1 + len(tag_name(splice, element))
    for match in ATTRIBUTE.finditer(splice.source, start, element.inner_start):
        spelled = match[1].lower()
        if match[2] and name in (spelled, spelled.partition(":")[2] if ":" in element.name else ""):
            return Span(*match.span(2))
    return None


def set_attribute(splice: Splice, element: Element, name: str, value: str) -> None:
    if element.get(name) == value:
        return
    if span := attribute_span(splice, element, name.lower()):
        splice.replace(span, quote(value))
    else:
        end = element.start + 1 + len(tag_name(splice, element))
        splice.insert(end, f" {name}={quote(value)}")


def translate_attribute(
    splice: Splice, element: Element, name: str, max_length: float = math.inf
) -> None:
    """A translation that is longer than the format allows is not used."""
    text = element.get(name).strip()
    if text and (span := attribute_span(splice, element, name.lower())):
        splice.translate_text(span, text, lambda new: quote(text if len(new) > max_length else new))


def translate_content(splice: Splice, element: Element) -> None:
    """For an element that holds nothing but text."""
    if element.text.strip():
        splice.translate_text(element.inner, element.text, escape)


def declare_utf8(splice: Splice) -> bool:
    """Makes the XML declaration match the output, and returns whether there is one."""
    declaration = _XML_DECLARATION.match(splice.source)
    if declaration and (declaration[1] or "utf-8").lower() != "utf-8":
        splice.replace(Span(*declaration.span(1)), "UTF-8")
    return declaration is not None
