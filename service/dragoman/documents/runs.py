"""The paragraphs of Word, PowerPoint and Excel: rows of runs, each with its own formatting."""

import re
from collections.abc import Hashable, Iterator, Sequence

from dragoman.documents.inline import Inline, Kind, Style
from dragoman.documents.limits import check_depth
from dragoman.documents.splice import Source, Span, Splice
from dragoman.documents.tree import Element, names, tag_name
from dragoman.text.segments import OBJECT

_UNSEEN_PROPERTIES = names("#text #comment w:lang w:noProof w:webHidden")
_UNSEEN_ATTRIBUTES = names("lang altLang dirty err noProof smtClean smtId hint")
_DROPPED = names("#text w:proofErr w:lastRenderedPageBreak w:softHyphen x:rPh")
_CONTAINERS = names("w:hyperlink w:ins w:moveTo w:smartTag w:customXml w:dir w:bdo")
_CONTAINER_PROPERTIES = names("w:smartTagPr w:customXmlPr")
_CHOICES = ("w:date", "w:dropDownList", "w:comboBox", "_:checkbox")
_CODE_STYLES = names("SourceCode VerbatimChar HTMLCode Code CodeChar")
_PROSE_FIELD = re.compile(r"\s*(HYPERLINK|REF|STYLEREF|TOC|TITLE|FORMTEXT)\b", re.IGNORECASE)
_RANGE = re.compile(r"w:(\w+)(Start|End)")
_KINDS = {
    "w:br": Kind.LINE_BREAK,
    "w:cr": Kind.LINE_BREAK,
    "a:br": Kind.LINE_BREAK,
    "w:tab": Kind.STOP,
    "w:ptab": Kind.STOP,
    "_:oMath": Kind.VERBATIM,
    "_:oMathPara": Kind.VERBATIM,
    "w:sym": Kind.VERBATIM,
}


def paragraph_content(splice: Splice, parent: Element) -> list[Inline]:
    """Of a `w:p` or an `a:p`, or of a container within one."""
    if _is_code(parent.child("w:pPr"), "w:pStyle"):
        return []
    content = _Fields()
    for element in parent.children:
        if element.name in ("w:r", "a:r"):
            for child, item in _run_content(splice, element):
                content.add(child, item)
        elif element.name not in _DROPPED and element.name not in _CONTAINER_PROPERTIES:
            content.add(element, _beside_runs(splice, element))
    return content.items


def run_style(splice: Splice, run: Element) -> Style:
    """Runs look the same if they differ only in language, spell-check state or revision ids."""
    properties = run.child(f"{run.name}Pr")
    text_tag = f"{tag_name(splice, run)[:-1]}t"
    preserved = "" if run.name == "a:r" else ' xml:space="preserve"'
    opening = (run.start_tag, properties.span if properties else "", f"<{text_tag}{preserved}>")
    return Style(_look(properties), opening, (f"</{text_tag}>", run.end_tag))


def _look(properties: Element | None) -> Hashable:
    elements = properties.walk(lambda e: e.name not in _UNSEEN_PROPERTIES) if properties else ()
    look = []
    for element in elements:
        seen = {item for item in element.attributes.items() if item[0] not in _UNSEEN_ATTRIBUTES}
        if seen or not (element is properties or element.name == "w:rFonts"):
            look.append((element.name, frozenset(seen)))
    return tuple(look)


def _is_code(properties: Element | None, name: str) -> bool:
    style = properties and properties.child(name)
    return style is not None and style.get("val") in _CODE_STYLES


def _run_content(splice: Splice, run: Element) -> Iterator[tuple[Element, Inline]]:
    properties = run.child(f"{run.name}Pr")
    style = run_style(splice, run)
    for child in run.children:
        if child is properties or child.name in _DROPPED:
            continue
        source = (run.start_tag, properties.span if properties else "", child.span, run.end_tag)
        text = _text(child)
        if text is None:
            yield child, _mark(child, source)
        elif text:
            kind = Kind.VERBATIM if _is_code(properties, "w:rStyle") else Kind.TEXT
            yield child, Inline(kind, source, text, style)


def _text(element: Element) -> str | None:
    if element.name in ("w:t", "a:t"):
        return element.text.replace("\n", " ").replace("\r", " ")
    if element.name == "w:ruby":
        return (element.child("w:rubyBase") or element).text.strip()
    return "-" if element.name == "w:noBreakHyphen" else None


def _beside_runs(splice: Splice, element: Element) -> Inline:
    if element.name == "w:sdt" and (inner := element.child("w:sdtContent")):
        is_prose = not any((element.child("w:sdtPr") or inner).find(*_CHOICES))
    elif element.name in ("w:fldSimple", "a:fld"):
        inner, is_prose = element, bool(_PROSE_FIELD.match(element.get("instr")))
    elif element.name in _CONTAINERS:
        inner, is_prose = element, True
    else:
        return _mark(element, element.span)
    if not is_prose:
        return Inline(
            Kind.VERBATIM, element.span, "".join(t.text for t in inner.find("w:t", "a:t"))
        )
    if not any(inner.find("w:t")):
        return Inline(Kind.POINT, element.span)
    properties = [child.end for child in inner.children if child.name in _CONTAINER_PROPERTIES]
    return Inline(
        Kind.GROUP,
        Span(element.start, max(properties, default=inner.inner_start)),
        children=paragraph_content(splice, inner),
        close=Span(inner.inner_end, element.end),
    )


def _mark(element: Element, source: Source) -> Inline:
    if half := _RANGE.fullmatch(element.name):
        kind = Kind.START if half[2] == "Start" else Kind.END
        return Inline(kind, source, key=(half[1], element.get("id")))
    if element.name == "w:br" and element.get("type") in ("page", "column"):
        return Inline(Kind.STOP, source)
    if element.name in _KINDS:
        return Inline(_KINDS[element.name], source)
    is_figure = element.name == "w:object" or element.child("_:inline") or element.child("_:m")
    return Inline(Kind.POINT, source, OBJECT if is_figure else "")


class _Fields:
    """Gathers a paragraph's items, and folds each of Word's fields into one item or one range.

    A field is a row of runs: a begin mark, instructions, a separator, the result, an end mark.
    """

    def __init__(self) -> None:
        self.items: list[Inline] = []
        self._open: list[tuple[int, list[str]]] = []

    def add(self, element: Element, item: Inline) -> None:
        role = element.get("fldCharType")
        if role == "begin":
            self._open.append((len(self.items), []))
            check_depth(len(self._open))
        if role or element.name == "w:instrText":
            # Those of a field that goes on in another paragraph stay unpaired, and so in order.
            item = Inline(Kind.START, item.source, key=role)
        self.items.append(item)
        if self._open and element.name == "w:instrText":
            self._open[-1][1].append(element.text)
        elif self._open and role == "end":
            start, instruction = self._open.pop()
            self.items[start:] = [_folded("".join(instruction), self.items[start:])]


def _folded(instruction: str, items: Sequence[Inline]) -> Inline:
    separator = next((i for i, item in enumerate(items) if item.key == "separate"), len(items))
    result = items[separator + 1 : -1]
    if result and _PROSE_FIELD.match(instruction):
        opening = tuple(item.whole for item in items[: separator + 1])
        return Inline(Kind.GROUP, opening, children=result, close=items[-1].source)
    kind = Kind.VERBATIM if result else Kind.POINT
    return Inline(kind, tuple(item.whole for item in items), "".join(item.text for item in result))
