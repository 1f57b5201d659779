"""EPUB 2 and 3: the chapters, the table of contents, and the title and description."""

import posixpath
from urllib.parse import unquote

from dragoman.documents import html
from dragoman.documents.inline import translate_inline
from dragoman.documents.messages import defuse, message_content
from dragoman.documents.package import Package
from dragoman.documents.splice import Splice
from dragoman.documents.tree import Element, escape, set_attribute, translate_content
from dragoman_models.errors import InvalidInput

_ENCRYPTION = "META-INF/encryption.xml"
_CHAPTER_TYPES = ("application/xhtml+xml", "text/html")
_CONTENTS_TYPE = "application/x-dtbncx+xml"


def read(data: bytes, target: str) -> Package:
    package = Package(data)
    _, container = package.xml("META-INF/container.xml")
    rootfile = next(container.find("_:rootfile"), container)
    path = rootfile.get("full-path") or "content.opf"
    splice, book = package.xml(path)
    _fill_labels(splice, book, target)
    folder = posixpath.dirname(path)
    types = {
        posixpath.normpath(posixpath.join(folder, unquote(item.get("href")))): item.get(
            "media-type"
        )
        for item in book.find("_:item")
        if item.get("media-type") in (*_CHAPTER_TYPES, _CONTENTS_TYPE)
    }
    if not _encrypted(package).isdisjoint(types):
        raise InvalidInput("The book is encrypted (DRM). Use a copy that is not.")
    for name, media_type in types.items():
        if name not in package.archive:
            splice.warn(f"The book lists {name}, but does not contain it.")
        elif media_type == _CONTENTS_TYPE:
            _fill_labels(*package.xml(name), target)
        else:
            html.fill_file(package.part(name), target)
    return package


def _encrypted(package: Package) -> set[str]:
    """Books without DRM may list their fonts here."""
    if _ENCRYPTION not in package.archive:
        return set()
    references = package.xml(_ENCRYPTION)[1].find("_:CipherReference")
    return {unquote(reference.get("URI")) for reference in references}


def _fill_labels(splice: Splice, root: Element, target: str) -> None:
    if root.get("lang"):
        set_attribute(splice, root, "lang", target)
    for element in root.find("dc:title", "_:text"):
        translate_content(splice, element)
    for element in root.find("dc:description"):
        content = message_content(element.text, escape)
        translate_inline(splice, element.inner, content, lambda words: escape(defuse(words)))
    if (language := next(root.find("dc:language"), None)) and language.children:
        splice.replace(language.inner, target)
