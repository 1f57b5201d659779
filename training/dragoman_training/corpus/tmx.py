"""Translation memories, read one unit at a time."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml import etree

from dragoman_models.errors import InvalidInput
from dragoman_models.languages import language_code
from dragoman_models.line_files import open_bytes, tidy

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the original document's markup, which is not language.
_NATIVE_CODES = {"bpt", "ept", "it", "ph", "ut"}
# .NET declares its strings' encoding, whichever they are then saved in.
_FALSELY_UTF_16 = re.compile(rb"(?i)(\xef\xbb\xbf)?<\?xml[^>]*utf-16")
_TRADOS_VARIANT = re.compile(r"-\d\d$")  # As in DE-01.


def tmx_languages(path: Path, wanted: Sequence[str], fewest: int) -> tuple[str, ...]:
    """Those of `wanted` that the memory has, which must be at least `fewest`."""
    found: set[str] = set()
    for unit in _units(path):
        found.update(unit)
        if found.issuperset(wanted):
            break
    present = tuple(language for language in wanted if language in found)
    if len(present) < fewest:
        raise InvalidInput(
            f"{path} has text in {', '.join(sorted(found)) or 'no language'}, "
            f"but {', '.join(wanted)} was asked for."
        )
    return present


def tmx_rows(path: Path, languages: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for unit in _units(path):
        yield tuple(unit.get(language, "") for language in languages)


def _units(path: Path) -> Iterator[dict[str, str]]:
    with open_bytes(path) as file:
        encoding = "utf-8" if _FALSELY_UTF_16.match(file.read(100)) else None
        file.seek(0)
        # Some tools write control characters, which XML forbids. Nothing else is forgiven.
        parser = etree.iterparse(
            file, tag="{*}tu", recover=True, resolve_entities=False, encoding=encoding
        )
        try:
            for _, unit in parser:
                yield _segments(unit, path)
                unit.clear()
                while (body := unit.getparent()) is not None and unit.getprevious() is not None:
                    del body[0]
        except etree.XMLSyntaxError as error:
            raise InvalidInput(f"{path} is not valid TMX: {error}. Export it again.") from error
    for fault in parser.error_log.filter_from_errors():
        if fault.type != etree.ErrorTypes.ERR_INVALID_CHAR:
            raise InvalidInput(
                f"{path} is not valid TMX: {fault.message.strip()}, line {fault.line}. "
                "Export it again."
            )


def _segments(unit: etree._Element, path: Path) -> dict[str, str]:
    """Of two regional variants of a language, the first stands for both."""
    segments: dict[str, str] = {}
    for variant in unit.iterchildren("{*}tuv"):
        code = variant.get(_XML_LANG) or variant.get("lang") or ""
        try:
            language = language_code(_TRADOS_VARIANT.sub("", code))
        except InvalidInput as error:
            raise InvalidInput(f"{path}, line {variant.sourceline}: {error}") from error
        for segment in variant.iterchildren("{*}seg"):
            segments.setdefault(language, tidy(_text(segment)))
    return segments


def _text(element: etree._Element) -> str:
    text = element.text or ""
    for child in element:
        tail = child.tail or ""
        name = etree.QName(child).localname if isinstance(child.tag, str) else None
        if name and name not in _NATIVE_CODES:
            text += _text(child)
        elif name == "ph" and text.rstrip(".,:;!?")[-1:].isalnum() and tail[:1].isalnum():
            text += " "  # It stood for a line break or a picture.
        elif text[-1:] == " ":
            tail = tail.removeprefix(" ")
        text += tail
    return text
