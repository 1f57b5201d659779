"""XLIFF 1.2 and 2. Units without a translation get one, marked for review."""

import re
from collections.abc import Callable, Iterator

from dragoman.documents.catalogues import PluralForms, check_language, is_language
from dragoman.documents.inline import Inline, Kind, Passage
from dragoman.documents.messages import defuse, message_content
from dragoman.documents.splice import Draft, Span, Splice, TextFile
from dragoman.documents.tree import Element, escape, quote, set_attribute, tag_name
from dragoman.documents.xml_tree import parse_xml
from dragoman_models.errors import InvalidInput

_FOR_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_FOR_REVIEW_2 = {"state": "translated", "subState": "dragoman:needs-review"}
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(.+?)(?:_\d+)?")

_Rendering = Callable[[Draft], str]


def read(data: bytes, target: str) -> TextFile:
    return TextFile(data, lambda splice: _fill(splice, target), declares_encoding=True)


def _fill(splice: Splice, target: str) -> None:
    root = parse_xml(splice)
    for element in root.walk():
        # Many tools leave the namespace out.
        if element.name.startswith("xliff:") or root.name in ("_:xliff", "xliff"):
            element.name = element.name.removeprefix("xliff:").removeprefix("_:")
    if root.name != "xliff":
        raise InvalidInput("The root element is not <xliff>. Check that the file is XLIFF.")
    is_version_2 = root.get("version").startswith("2")
    attribute = "trgLang" if is_version_2 else "target-language"
    for holder in [root] if is_version_2 else root.find("file"):
        units = list(_units(holder))
        if any(_has_own_translation(unit) for unit in units):
            check_language(holder.get(attribute), target)
        is_target = is_language(holder.get(attribute), target)
        if not is_target:
            set_attribute(splice, holder, attribute, target)
        plurals = dict(_plural_sources(splice, holder, target))
        for unit in units:
            if _needs_translation(unit, is_target):
                _fill_unit(splice, unit, plurals.get(unit) or _rendering(splice, unit))


def _units(element: Element, translated: bool = True) -> Iterator[Element]:
    """The `trans-unit` or `segment` elements that are to be translated."""
    translated = {"yes": True, "no": False}.get(element.get("translate"), translated)
    if element.name in ("trans-unit", "segment"):
        yield from [element] if translated and element.child("source") else []
    else:
        for child in element.children:
            yield from _units(child, translated)


def _words(element: Element | None) -> list[str]:
    return element.text.split() if element else []


def _has_own_translation(unit: Element) -> bool:
    return _words(unit.child("target")) not in ([], _words(unit.child("source")))


def _needs_translation(unit: Element, is_target: bool | None) -> bool:
    """Tools also fill new targets with a copy of the source. `is_target` is of the whole file."""
    target = unit.child("target")
    if target is None or not (_words(target) or any(target.find("x", "ph"))):
        return True
    state = target.get("state") or unit.get("state")
    is_new = state in ("new", "needs-translation", "initial") or not (state or is_target)
    return (is_new or is_target is False) and not _has_own_translation(unit)


def _rendering(splice: Splice, unit: Element) -> _Rendering:
    """Asks for the translation of a unit, and returns the way to write its target's content."""
    source = unit.child("seg-source") or unit.child("source")
    assert source is not None
    is_wrapped = "preserve" not in (unit.get("space"), source.get("space"))
    passage, inner = Passage(_content(source, is_wrapped)), source.inner
    look_up = splice.add(passage.segment)

    def render(draft: Draft) -> str:
        if look_up(draft) == passage.segment:
            return draft.copy(inner)
        return passage.render(look_up(draft), draft, lambda words: escape(defuse(words)))

    return render


def _fill_unit(splice: Splice, unit: Element, render: _Rendering) -> None:
    source = unit.child("seg-source") or unit.child("source")
    assert source is not None
    old = unit.child("target")
    kept = {key: old.attributes[key] for key in ("order", "phase-name") if old and old.get(key)}
    if source.get("space"):
        kept["xml:space"] = source.get("space")
    if unit.name == "segment":
        for name, value in _FOR_REVIEW_2.items():
            set_attribute(splice, unit, name, value)
    elif unit.get("approved") == "yes":
        set_attribute(splice, unit, "approved", "no")
    target = _target(splice, source, kept | (_FOR_REVIEW_1 if unit.name == "trans-unit" else {}))
    if old:
        splice.edit(old.span, lambda draft: render(draft).join(target))
    else:
        gap = _gap_before(splice, source)
        last = Span(source.end - 1, source.end)
        splice.edit(last, lambda draft: f">{gap}{render(draft).join(target)}")


def _target(splice: Splice, source: Element, attributes: dict[str, str]) -> tuple[str, str]:
    tag = re.sub(r"(seg-)?source$", "target", tag_name(splice, source))
    spelled = "".join(f" {name}={quote(value)}" for name, value in attributes.items())
    return f"<{tag}{spelled}>", f"</{tag}>"


def _gap_before(splice: Splice, element: Element) -> str:
    """The line end and indentation, if the element starts a line."""
    before = splice.source[max(element.start - 80, 0) : element.start]
    line_end = before.rstrip(" \t")
    return splice.newline + before[len(line_end) :] if line_end.endswith(("\r", "\n")) else ""


def _plural_sources(
    splice: Splice, holder: Element, target: str
) -> Iterator[tuple[Element, _Rendering]]:
    """A gettext plural is a group with a unit for each form. Missing forms are added."""
    forms = PluralForms.of(target)
    for group in holder.find("group"):
        units = list(_units(group)) if group.get("restype") == "x-gettext-plurals" else []
        if len(units) < 2 or any(map(_has_own_translation, units)):
            continue
        one, many = _rendering(splice, units[0]), _rendering(splice, units[1])
        singular = forms.singular_form(units[0].text, units[1].text)
        renderings = [one if n == singular else many for n in range(max(forms.count, len(units)))]
        yield from zip(units, renderings, strict=False)
        _add_forms(splice, units[-1], dict(list(enumerate(renderings))[len(units) :]))


def _add_forms(splice: Splice, last: Element, renderings: dict[int, _Rendering]) -> None:
    source = last.child("source")
    assert source is not None
    tag, gap, stem = tag_name(splice, last), _gap_before(splice, last), last.get("id").split("[")[0]
    target, source_text = _target(splice, source, _FOR_REVIEW_1), splice[source.span]

    def render(draft: Draft) -> str:
        units = [">"]
        for number, form in renderings.items():
            start_tag = f"<{tag} id={quote(f'{stem}[{number}]')}>"
            units += [gap, start_tag, source_text, form(draft).join(target), f"</{tag}>"]
        return "".join(units)

    splice.edit(Span(last.end - 1, last.end), render)


def _content(parent: Element, is_wrapped: bool) -> list[Inline]:
    content: list[Inline] = []
    protected_from: tuple[str, Element] | None = None
    for element in parent.children:
        if protected_from:
            if element.get("startRef") == protected_from[0]:
                content.append(Inline(Kind.VERBATIM, Span(protected_from[1].start, element.end)))
                protected_from = None
        elif element.name == "sm" and element.get("translate") == "no":
            protected_from = element.get("id"), element
        elif element.name == "#text":
            content += _words_and_tags(element.data, is_wrapped)
        else:
            content.append(_inline(element, is_wrapped))
    if protected_from:
        content.append(Inline(Kind.VERBATIM, Span(protected_from[1].start, parent.inner_end)))
    return content


def _words_and_tags(text: str, is_wrapped: bool) -> Iterator[Inline]:
    """A line end before an indented line is the layout of the XML, not of the message."""
    for item in message_content(text, escape):
        is_layout = is_wrapped and item.kind is Kind.LINE_BREAK and str(item.source).endswith("  ")
        yield Inline(Kind.SPACE, item.source) if is_layout else item


def _inline(element: Element, is_wrapped: bool) -> Inline:
    if element.name in ("g", "pc", "mrk") and element.children:
        if element.get("translate") == "no" or element.get("mtype") == "protected":
            return Inline(Kind.VERBATIM, element.span, element.text)
        children = _content(element, is_wrapped)
        return Inline(Kind.GROUP, element.start_tag, children=children, close=element.end_tag)
    key = element.get("rid") or element.get("startRef") or element.get("id")
    if element.name in ("bpt", "bx", "sc", "sm") or element.get("pos") == "open":
        return Inline(Kind.START, element.span, key=key)
    if element.name in ("ept", "ex", "ec", "em") or element.get("pos") == "close":
        return Inline(Kind.END, element.span, key=key)
    if tag := _ANGULAR_TAG.fullmatch(element.get("id")):
        return Inline(Kind.START if tag[1] == "START" else Kind.END, element.span, key=tag[2])
    if element.get("ctype") == "lb" or element.get("subType") == "xlf:lb":
        return Inline(Kind.LINE_BREAK, element.span)
    return Inline(Kind.VERBATIM if element.name in ("x", "ph") else Kind.POINT, element.span)
