"""One SentencePiece model for all languages, with tags that no text can produce."""

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import sentencepiece
from pydantic import Field

from dragoman_models.errors import InvalidInput
from dragoman_models.records import Record

VOCABULARY_FILE = "vocabulary.model"

PAD, UNKNOWN, BEGIN, END = range(4)
BACK_TRANSLATION_TAG = "<BT>"


def target_tag(language: str) -> str:
    return f"<2{language}>"


class VocabularySettings(Record):
    size: int = Field(default=32_000, ge=280, le=1_000_000)
    """At most: a corpus that is too small for this many pieces gets fewer."""
    algorithm: Literal["bpe", "unigram"] = "bpe"
    character_coverage: float = Field(default=0.9995, ge=0.98, le=1)
    """The rarest characters, beyond this share of the text, are written as their UTF-8 bytes."""
    sample_lines: int = Field(default=1_000_000, ge=100)
    """How many lines it is learnt from, shared equally among the languages."""


class Vocabulary:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
        except (OSError, RuntimeError) as error:
            raise InvalidInput(
                f"{path} is not a SentencePiece model. Prepare the corpus again."
            ) from error

    @classmethod
    def learn(
        cls,
        lines: Iterable[str],
        languages: Iterable[str],
        path: Path,
        settings: VocabularySettings,
    ) -> "Vocabulary":
        """Learns from all of `lines`, which are held in memory, and saves to `path`."""
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(lines),
                model_writer=model,
                model_type=settings.algorithm,
                vocab_size=settings.size,
                hard_vocab_limit=False,
                character_coverage=settings.character_coverage,
                byte_fallback=True,
                # The usual NFKC is lossy: a model could never write "m²" or a no-break space.
                normalization_rule_name="identity",
                pad_id=PAD,
                unk_id=UNKNOWN,
                bos_id=BEGIN,
                eos_id=END,
                control_symbols=[BACK_TRANSLATION_TAG, *map(target_tag, sorted(set(languages)))],
                minloglevel=2,
            )
        except RuntimeError as error:
            raise InvalidInput(_explain(str(error), settings)) from error
        path.write_bytes(model.getvalue())
        return cls(path)

    def __len__(self) -> int:
        return int(self._processor.get_piece_size())

    @property
    def pieces(self) -> list[str]:
        """In the order of their indices."""
        return list(self._processor.id_to_piece(list(range(len(self)))))

    def index(self, piece: str) -> int:
        index: int = self._processor.piece_to_id(piece)
        if self._processor.id_to_piece(index) != piece:
            raise InvalidInput(f"{self.path} has no {piece}. Prepare a corpus that includes it.")
        return index

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        """Without tags and end mark."""
        return list(self._processor.encode(list(lines), num_threads=1))

    def decode(self, indices: Iterable[int]) -> str:
        """Padding, tags and the end mark leave no text."""
        return str(self._processor.decode([int(index) for index in indices]))


def _explain(failure: str, settings: VocabularySettings) -> str:
    if sizes := re.search(r"smaller than required_chars\. \d+ vs (\d+)", failure):
        return (
            f"A vocabulary of {settings.size} cannot hold the bytes, tags and characters of this "
            f"text. Give it a size above {sizes[1]}."
        )
    return f"No vocabulary can be learnt from this text: {failure}"
