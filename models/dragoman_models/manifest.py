"""Everything that sets one model family apart from another, as data."""

import re
from typing import Literal

from pydantic import Field

from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction
from dragoman_models.records import Record

MANIFEST_FILE = "manifest.json"
ENGINE_FOLDER = "engine"
NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"

Precision = Literal["int8", "int8_float16", "float16", "bfloat16", "float32"]


def checked_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise InvalidInput(f"{name!r} cannot name a model. Use letters, digits and .-_")
    return name


class TokenizerFiles(Record):
    """File names are relative to the model's folder."""

    kind: Literal["sentencepiece", "huggingface", "moses-bpe"] = "sentencepiece"
    source: str
    target: str
    normalize_punctuation: bool = False
    """The model was trained on text with Moses' punctuation normalisation."""
    truecasers: dict[str, str] = Field(default_factory=dict)
    """Files of each word's usual case by language, if the model was trained on truecased text."""
    typography: dict[str, dict[str, str]] = Field(default_factory=dict)
    """By language, how the training text spelt the marks that normalisation makes uniform."""


class TargetTags(Record):
    """How a model is asked for one language."""

    request: tuple[str, ...] = ()
    """Pieces that go before the source text, such as `<2de>`."""
    prefix: tuple[str, ...] = ()
    """Pieces that the decoder is made to start with, such as `__de__`."""


class Manifest(Record):
    """The encoder reads `sources[x] + targets[y].request + pieces of the text + source_end`.

    A model translates from each of its sources into each of its other targets. A language model
    has targets only.
    """

    format_version: Literal[1] = 1
    name: str = Field(pattern=f"^{NAME}$")
    version: int = 0
    """Given by the store, from 1."""
    kind: Literal["translation", "language"] = "translation"
    engine: Literal["ctranslate2", "pytorch"] = "ctranslate2"
    precision: Precision
    """How the weights are stored. The type used for computing is chosen when they are loaded."""
    float16_safe: bool = True
    """False where activations overflow half precision, as T5's do."""
    tokenizer: TokenizerFiles
    sources: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    targets: dict[str, TargetTags]
    source_end: tuple[str, ...] = ()
    max_pieces: int = 512
    """The longest sequence that the network can take on either side, tags included."""
    origin: str
    licence: str = "unknown"
    checksums: dict[str, str] = Field(default_factory=dict)
    """SHA-256 by relative path, given by the store."""
    scores: dict[str, float] = Field(default_factory=dict)

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def non_commercial(self) -> bool:
        return "-nc" in self.licence.lower()

    @property
    def directions(self) -> list[Direction]:
        pairs = (Direction(source, target) for source in self.sources for target in self.targets)
        return list(filter(self.translates, pairs))

    def translates(self, direction: Direction) -> bool:
        source, target = direction
        return source != target and source in self.sources and target in self.targets
