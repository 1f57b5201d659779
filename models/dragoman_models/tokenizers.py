"""Text to pieces and back. No text can produce a tag or an end mark."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import sentencepiece

from dragoman_models.engines import Pieces
from dragoman_models.manifest import TokenizerFiles
from dragoman_models.preparation import Preparation

_TAG = re.compile(r"<(?!0x[0-9A-F]{2}>)\W*\w[^<>]*>|>>\w+<<|__[a-z]{2,3}__")


class Tokenizer(Protocol):
    def encode(self, text: str) -> list[str]: ...

    def decode(self, pieces: Pieces) -> str: ...

    def knows(self, character: str) -> bool:
        """Whether the character is read as itself, and can be written again."""


def _spell_out_tags(pieces: list[str]) -> list[str]:
    """Splits into characters each piece that the engine might take for a tag.

    Tokenizers pass unknown text on as it is spelt, and match symbols such as MADLAD's `<2de>`
    anywhere, even where only their own normalisation makes one, as it does of `＜2de＞`.
    """
    if not _TAG.search("".join(pieces)):
        return pieces
    return [part for piece in pieces for part in (piece if _TAG.fullmatch(piece) else [piece])]


class SentencePieceTokenizer:
    def __init__(self, path: Path) -> None:
        self._processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
        self._plain: set[str] = set()
        """Pieces that have been decoded as they are spelt, unlike bytes and marks."""

    def encode(self, text: str) -> list[str]:
        return _spell_out_tags(self._processor.encode(text, out_type=str))

    def decode(self, pieces: Pieces) -> str:
        text = "".join(pieces)
        if not self._plain.issuperset(pieces):
            decoded: str = self._processor.decode_pieces(list(pieces))
            if decoded.replace("▁", " ").strip() == text.replace("▁", " ").strip():
                self._plain.update(pieces)
            text = decoded
        # With a joint vocabulary a model can write pieces that this side lacks. They come
        # through with their word mark.
        return text.replace("▁", " ").strip()

    def knows(self, character: str) -> bool:
        return bool(self._processor.decode(self._processor.encode(character)) == character)


class HuggingFaceTokenizer:
    """Reads a `tokenizer.json`, without transformers."""

    def __init__(self, path: Path) -> None:
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(str(path))
        self._tokenizer.encode_special_tokens = True  # That is: as the ordinary text they spell.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def encode(self, text: str) -> list[str]:
        return _spell_out_tags(self._tokenizer.encode(text, add_special_tokens=False).tokens)

    def decode(self, pieces: Pieces) -> str:
        return str(self._tokenizer.decoder.decode(list(pieces))).strip()

    def knows(self, character: str) -> bool:
        indices = self._tokenizer.encode(character, add_special_tokens=False).ids
        return bool(self._tokenizer.decode(indices).strip() == character)


class PreparedTokenizer:
    """Treats text as the model's training text was treated, and undoes that on the way out."""

    def __init__(
        self, inner: Tokenizer, prepare: Callable[[str], str], restore: Callable[[str], str]
    ) -> None:
        self._inner, self._prepare, self._restore = inner, prepare, restore

    def encode(self, text: str) -> list[str]:
        return self._inner.encode(self._prepare(text))

    def decode(self, pieces: Pieces) -> str:
        return self._restore(self._inner.decode(pieces))

    def knows(self, character: str) -> bool:
        return all(map(self._inner.knows, self._prepare(character).replace(" ", "")))


def load_tokenizer(folder: Path, files: TokenizerFiles, name: str, language: str) -> Tokenizer:
    """The tokenizer in file `name`, which is one of `files`, for text in `language`."""
    tokenizer: Tokenizer
    if files.kind == "sentencepiece":
        tokenizer = SentencePieceTokenizer(folder / name)
    elif files.kind == "huggingface":
        tokenizer = HuggingFaceTokenizer(folder / name)
    else:
        from dragoman_models.moses_bpe import MosesBpeTokenizer

        tokenizer = MosesBpeTokenizer(folder / name, language)

    truecaser = files.truecasers.get(language)
    if not (files.normalize_punctuation or truecaser):
        return tokenizer
    preparation = Preparation(
        language,
        files.normalize_punctuation,
        folder / truecaser if truecaser else None,
        files.typography.get(language),
    )
    return PreparedTokenizer(tokenizer, preparation.prepare, preparation.restore)
