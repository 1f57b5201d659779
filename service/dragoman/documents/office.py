"""Word and PowerPoint files, and the drawings, charts and properties that Excel's share."""

import re

import langcodes

from dragoman.documents.inline import translate_inline
from dragoman.documents.package import Package
from dragoman.documents.runs import paragraph_content
from dragoman.documents.splice import Splice
from dragoman.documents.tree import (
    Element,
    escape,
    set_attribute,
    tag_name,
    translate_attribute,
    translate_content,
)
from dragoman_models.errors import InvalidInput

_WITHOUT_TEXT = re.compile(
    r"/(theme|_rels|externalLinks)/|/(fontTable|settings|webSettings|numbering|tableStyles"
    r"|calcChain|pivotCacheRecords|colors|layout|quickStyle|style)\d*\.xml$"
)
_TEMPLATES = ("p:sldLayout", "p:sldMaster", "p:notesMaster", "p:handoutMaster")


def read(data: bytes, target: str) -> Package:
    package = Package(data)
    for name in text_parts(package, ("word/", "ppt/")):
        fill_part(*package.xml(name), target)
    return package


def text_parts(package: Package, folders: tuple[str, ...]) -> list[str]:
    """The body comes first, and slides and sheets are in the order of their numbers."""
    names = [name for name in package.archive.names if name.startswith(folders)]
    if not names:
        raise InvalidInput("The file is not of the type it is named. Give it its own extension.")
    if any("/embeddings/" in name or "/afchunk" in name.lower() for name in names):
        package.whole.warn("Embedded files, such as the data behind a chart, were not translated.")
    parts = [name for name in names if name.endswith(".xml") and not _WITHOUT_TEXT.search(name)]
    parts.sort(key=lambda name: (not re.search(r"/(document|slide)\d*\.", name), len(name), name))
    return parts + [name for name in ["docProps/core.xml"] if name in package.archive]


def fill_part(splice: Splice, root: Element, target: str) -> None:
    locale = locale_of(target)
    is_template = root.name in _TEMPLATES
    for element in root.walk(lambda element: not (is_template and _is_prompt(element))):
        match element.name:
            case "w:p" | "a:p":
                translate_inline(splice, element.inner, paragraph_content(splice, element), escape)
            case "_:docPr" | "_:cNvPr" | "p:cNvPr":
                translate_attribute(splice, element, "descr")
                translate_attribute(splice, element, "title")
            case "w:hyperlink" | "a:hlinkClick":
                translate_attribute(splice, element, "tooltip", max_length=255)
            case "c:strCache" | "c:strLit" | "c:multiLvlStrCache":
                for value in element.find("c:v"):
                    translate_content(splice, value)
            case "p:text" | "dc:title" | "dc:subject" | "dc:description":
                translate_content(splice, element)
            case _:
                _set_language(splice, element, locale)


def locale_of(target: str) -> str:
    """Spell checkers go by language and country."""
    return f"{target}-{langcodes.Language.get(target).maximize().territory}".removesuffix("-None")


def _is_prompt(element: Element) -> bool:
    """Such as "Click to edit", which no slide shows."""
    placeholder = next(element.find("p:ph"), None) if element.name == "p:sp" else None
    return placeholder is not None and placeholder.get("type") not in ("ftr", "hdr")


def _set_language(splice: Splice, element: Element, locale: str) -> None:
    match element.name:
        case "w:lang" if element.get("val"):
            set_attribute(splice, element, "val", locale)
        case "a:rPr" | "a:endParaRPr" | "a:defRPr" if element.get("lang"):
            set_attribute(splice, element, "lang", locale)
        case "dc:language" if element.children:
            splice.replace(element.inner, locale)
        case "w:rPrDefault" if (run := element.child("w:rPr")) and not run.child("w:lang"):
            prefix = tag_name(splice, run).removesuffix("rPr")
            if run.children:
                splice.insert(run.inner_end, f'<{prefix}lang {prefix}val="{locale}"/>')
