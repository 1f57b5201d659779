"""Which pieces of its vocabulary a model needs for one target language.

Half of a decoder's work can be to rate pieces that belong to other languages. Beside those of
its shortlist, a translation may always use the pieces of its own source.
"""

import base64
import hashlib
from pathlib import Path
from typing import Literal, Self

import numpy as np
import sentencepiece
from numpy.typing import NDArray

from dragoman_models.engines import Pieces
from dragoman_models.manifest import Manifest
from dragoman_models.records import Record

SHORTLISTS_FILE = "shortlists.json"

_SHIPPED = {"google-t5/t5-small": Path(__file__).with_name("t5_shortlists.json")}

Shortlist = NDArray[np.bool_]
"""[vocabulary]"""


class Shortlists(Record):
    format_version: Literal[1] = 1
    vocabulary: str
    """The SHA-256 of its pieces, one on each line."""
    languages: dict[str, str]
    """A bit for each piece, in Base64."""

    @classmethod
    def of(cls, folder: Path, manifest: Manifest, pieces: Pieces) -> Self:
        """The model's own, or else those that come with Dragoman, or else none."""
        vocabulary = hashlib.sha256("\n".join(pieces).encode()).hexdigest()
        for path in folder / SHORTLISTS_FILE, _SHIPPED.get(manifest.origin):
            if path and path.exists() and (found := cls.read(path)).vocabulary == vocabulary:
                return found
        return cls(vocabulary=vocabulary, languages={})

    def adding(self, language: str, shortlist: Shortlist) -> Self:
        bits = base64.b64encode(np.packbits(shortlist).tobytes()).decode()
        return self.model_copy(update={"languages": self.languages | {language: bits}})


def find_shortlist(
    folder: Path, manifest: Manifest, pieces: Pieces, language: str
) -> Shortlist | None:
    if bits := Shortlists.of(folder, manifest, pieces).languages.get(language):
        packed = np.frombuffer(base64.b64decode(bits), np.uint8)
        return np.unpackbits(packed, count=len(pieces)).astype(bool)
    files = manifest.tokenizer
    if files.kind == "sentencepiece" and files.source != files.target:
        # OPUS-MT joins two tokenizers' vocabularies, and was only ever taught to write the second.
        target = sentencepiece.SentencePieceProcessor(model_file=str(folder / files.target))
        return np.array([target.piece_to_id(piece) != target.unk_id() for piece in pieces])
    return None
