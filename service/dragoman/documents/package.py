"""A document that is a zip file of parts."""

from collections.abc import Callable, Sequence

from dragoman.documents.archive import Archive
from dragoman.documents.limits import MAX_TEXT_BYTES, check_size
from dragoman.documents.splice import Splice
from dragoman.documents.tree import Element
from dragoman.documents.xml_tree import parse_xml
from dragoman.text.segments import Segment
from dragoman_models import text_files
from dragoman_models.errors import InvalidInput

ENCRYPTED = "The file is encrypted. Save it without a password."
_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


class Package:
    def __init__(self, data: bytes) -> None:
        # Office keeps both encrypted documents and its old formats in compound files.
        if data.startswith(_COMPOUND_FILE):
            if "EncryptedPackage".encode("utf-16-le") in data:
                raise InvalidInput(ENCRYPTED)
            raise InvalidInput("The file is in a format of Office 2003. Save it in a current one.")
        self.archive = Archive(data)
        self.whole = Splice("")
        self.segments = self.whole.segments
        self.warnings = self.whole.warnings
        self._parts: dict[str, Splice] = {}
        self._text_bytes = 0
        for name in self.archive.names:
            # A damaged picture would otherwise show only after the work of translating.
            self.archive.verify(name)
            if "_xmlsignatures/" in name or name.endswith("signatures.xml"):
                self.whole.warn("The digital signature does not hold for the translation.")

    def part(self, name: str) -> Splice:
        self._text_bytes += self.archive.size(name)
        check_size(self._text_bytes, MAX_TEXT_BYTES, "The document's text")
        text = text_files.decode(self.archive.read(name), f"The part {name}")
        self._parts[name] = Splice(text, self.whole)
        return self._parts[name]

    def xml(
        self, name: str, discard: Callable[[Element], bool] | None = None
    ) -> tuple[Splice, Element]:
        splice = self.part(name)
        try:
            return splice, parse_xml(splice, discard)
        except InvalidInput as error:
            raise type(error)(f"{name}: {error}") from error

    def write(self, translations: Sequence[Segment]) -> bytes:
        changed = {
            name: text.encode(errors="replace")
            for name, splice in self._parts.items()
            if (text := splice.write(translations)) != splice.source
        }
        return self.archive.rewritten(changed)
