"""Parses HTML as people write it. Parsers that mend it would lose the places in the source."""

import re
from html import unescape

from dragoman.documents.tree import ATTRIBUTE, Element, TreeBuilder, names

VOID = names("area base br col embed hr img input link meta param source track wbr")
BLOCKS = names(
    """address article aside base blockquote body button caption center col colgroup
    datalist dd details dialog dir div dl dt fieldset figcaption figure footer form frame
    frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li main menu nav noframes
    noscript ol optgroup option p pre search section summary table tbody td template tfoot
    th thead title tr ul xmp"""
)
_RAW_TEXT_ENDS = {
    name: re.compile(rf"</{name}[\s/>]|\Z", re.IGNORECASE)
    for name in ("script", "style", "textarea", "title", "xmp", "iframe")
}
_CELLS = {"td", "th"}
_SECTIONS = {"thead", "tbody", "tfoot"}
_IMPLICITLY_ENDED = {
    "li": {"li"},
    "body": {"head"},
    "tr": {"tr", "caption", *_CELLS},
    **dict.fromkeys(["dt", "dd"], frozenset({"dt", "dd"})),
    **dict.fromkeys(_CELLS, _CELLS),
    **dict.fromkeys(_SECTIONS, frozenset({"tr", "caption", "colgroup", *_CELLS, *_SECTIONS})),
}
_KEEP_PARAGRAPHS_OPEN = {"button", "noscript", "option", "optgroup", "template", "title"}

# Whatever is not closed runs to the end of the text, so no stretch is ever scanned twice.
_MARKUP = re.compile(
    r"""<!--(?:-?>|.*?(?:--!?>|\Z)) | <!\[CDATA\[.*?(?:\]\]>|\Z) | <\?(?:php|=).*?(?:\?>|\Z)
    | <[!?][^>]*+>?
    | <(?P<slash>/?)(?P<name>[a-zA-Z][^\s/>]*+)
      (?P<attributes>(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+)(?P<end>>?)""",
    re.DOTALL | re.VERBOSE,
)


def parse_html(source: str) -> Element:
    """An end tag without a start is an empty element, whose name starts with a slash."""
    tree = TreeBuilder(len(source))
    position = 0
    while match := _MARKUP.search(source, position):
        _add_text(tree, source, position, match.start())
        start, position = match.span()
        name = (match["name"] or "").lower()
        if not match["end"]:
            tree.add(Element("#comment", start, position, position, position))
        elif match["slash"]:
            _end(tree, name, start, position)
        elif _start(tree, name, match) and name in _RAW_TEXT_ENDS:
            end = _RAW_TEXT_ENDS[name].search(source, position)
            assert end is not None
            _add_text(tree, source, position, end.start())
            position = end.start()
    _add_text(tree, source, position, len(source))
    _close_from(tree, 1, len(source))
    return tree.root


def _add_text(tree: TreeBuilder, source: str, start: int, end: int) -> None:
    if start < end:
        tree.add(Element("#text", start, start, end, end, data=unescape(source[start:end])))


def _start(tree: TreeBuilder, name: str, tag: re.Match[str]) -> bool:
    """Returns whether the element is left open."""
    if name in BLOCKS and name not in _KEEP_PARAGRAPHS_OPEN:
        _end_implicitly(tree, name, tag.start())
    elif name in ("option", "optgroup") and tree.open_elements[-1].name == "option":
        tree.close(tag.start(), tag.start())
    element = Element(name, tag.start(), tag.end(), tag.end(), tag.end())
    for key, value in ATTRIBUTE.findall(tag["attributes"]):
        unquoted = value[1:-1] if value.startswith(("'", '"')) else value
        element.attributes.setdefault(key.lower(), unescape(unquoted))
    stays_open = name not in VOID and not tag["attributes"].endswith(("'/", '"/', " /"))
    if stays_open and tag["attributes"] != "/":
        tree.open(element)
        return True
    tree.add(element)
    return False


def _end_implicitly(tree: TreeBuilder, name: str, position: int) -> None:
    ended = _IMPLICITLY_ENDED.get(name, ())
    for depth in range(len(tree.open_elements) - 1, 0, -1):
        open_name = tree.open_elements[depth].name
        if open_name == "p" or open_name in ended:
            _close_from(tree, depth, position)
        elif open_name in BLOCKS:
            break


def _end(tree: TreeBuilder, name: str, start: int, end: int) -> None:
    for depth in range(len(tree.open_elements) - 1, 0, -1):
        if tree.open_elements[depth].name == name:
            _close_from(tree, depth + 1, start)
            tree.close(start, end)
            return
        if name not in BLOCKS and tree.open_elements[depth].name in _CELLS:
            break
    tree.add(Element(f"/{name}", start, end, end, end))


def _close_from(tree: TreeBuilder, depth: int, position: int) -> None:
    while len(tree.open_elements) > depth:
        tree.close(position, position)
