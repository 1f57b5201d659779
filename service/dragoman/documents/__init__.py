"""File formats. Each one only reads segments and writes their translations back."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import PurePath
from typing import Literal, Protocol, TypeVar

from dragoman.documents.limits import MAX_FILE_BYTES, check_size, nesting_limited
from dragoman.documents.splice import Splice
from dragoman.text.segments import Segment
from dragoman_models.errors import InvalidInput

__all__ = [
    "EXTENSIONS",
    "MAX_FILE_BYTES",
    "Document",
    "TextDocument",
    "TextFormat",
    "XmlFormat",
    "output_name",
    "read_document",
    "read_text",
]

TextFormat = Literal["text", "html", "markdown"]
_Output_co = TypeVar("_Output_co", covariant=True)


@dataclass(frozen=True)
class XmlFormat:
    """XML of any vocabulary, whose tags mean what the caller says."""

    ignore_tags: frozenset[str] = frozenset()
    splitting_tags: frozenset[str] = frozenset()
    non_splitting_tags: frozenset[str] = frozenset()
    outline_detection: bool = True
    """Elements with no text between them are translated apart."""
    newlines_split: bool = True


class _Translatable(Protocol[_Output_co]):
    @property
    def segments(self) -> Sequence[Segment]:
        """The same input and target always give the same segments."""

    @property
    def warnings(self) -> Sequence[str]:
        """What had to be left untranslated, and why."""

    def write(self, translations: Sequence[Segment]) -> _Output_co:
        """Takes one translation for each segment. May be called any number of times."""


Document = _Translatable[bytes]
TextDocument = _Translatable[str]

# The modules are imported on first use, and each has `read(data, target) -> Document`.
_MODULES = {
    ".txt": "plain",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".docx": "office",
    ".pptx": "office",
    ".xlsx": "xlsx",
    ".odt": "odt",
    ".epub": "epub",
    ".srt": "subtitles",
    ".vtt": "subtitles",
    ".po": "po",
    ".pot": "po",
    ".xlf": "xliff",
    ".xliff": "xliff",
    ".json": "json_strings",
}
EXTENSIONS = tuple(_MODULES)
_SAVE_AS = {".doc": ".docx", ".rtf": ".docx", ".pdf": ".docx", ".ppt": ".pptx", ".xls": ".xlsx"}


def read_document(name: str, data: bytes, target: str) -> Document:
    """Reads a file by its extension, to be written in the language `target`."""
    extension = PurePath(name).suffix.lower()
    try:
        if extension not in _MODULES:
            remedy = _SAVE_AS.get(extension, f"one of {', '.join(EXTENSIONS)}")
            raise InvalidInput(f"This type of file is not supported. Save it as {remedy}.")
        check_size(len(data))
        module = import_module(f"{__name__}.{_MODULES[extension]}")
        with nesting_limited():
            document: Document = module.read(data, target)
    except InvalidInput as error:
        raise type(error)(f"{name}: {error}") from error
    return document


def read_text(text: str, format: TextFormat | XmlFormat, target: str) -> TextDocument:
    """Reads a string from a request. Plain text is one segment, as it stands."""
    if format == "text":
        return _WholeText(text)
    if isinstance(format, XmlFormat):
        from dragoman.documents.xml import XmlText

        return XmlText(text, format)
    if format not in ("html", "markdown"):
        raise InvalidInput(f"{format!r} is not a format. Use 'text', 'html' or 'markdown'.")
    splice = Splice(text)
    import_module(f"{__name__}.{format}").fill(splice, target)
    return splice


def output_name(name: str) -> str:
    """What to call the translation of the file `name`: a filled template is a catalogue."""
    return name[:-1] if name.lower().endswith(".pot") else name


class _WholeText:
    warnings = ()

    def __init__(self, text: str) -> None:
        self.segments = (Segment(text),)

    def write(self, translations: Sequence[Segment]) -> str:
        (translation,) = translations
        return translation.text
