"""Moses' words, split by subword-nmt's merges: what an Argos `bpe.model` needs."""

from pathlib import Path

from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer
from tokenizers.models import BPE

from dragoman_models.engines import Pieces
from dragoman_models.errors import ModelError
from dragoman_models.importers.engine_files import EngineFiles
from dragoman_models.manifest import ENGINE_FOLDER

_CONTINUES = "@@"
_WORD_END = "</w>"


class MosesBpeTokenizer:
    """No text can spell a tag: Moses escapes angle brackets, and parts underscores from letters."""

    def __init__(self, path: Path, language: str) -> None:
        self._merges = _read_merges(path)
        self._normalizer = MosesPunctNormalizer(language)
        self._words = MosesTokenizer(language)
        self._sentences = MosesDetokenizer(language)
        # The merges do not tell which characters the model has seen. Its vocabulary does.
        engine = EngineFiles(path.parent / ENGINE_FOLDER)
        self._vocabulary = set(engine.vocabulary("source")) & set(engine.vocabulary("target"))

    def encode(self, text: str) -> list[str]:
        words = self._words.tokenize(self._normalizer.normalize(text))
        return [piece for word in words for piece in self._split(word)]

    def _split(self, word: str) -> list[str]:
        # By offsets, which count bytes, so that a character without merges keeps its spelling.
        spelling = word.encode()
        *first, last = (spelling[slice(*t.offsets)].decode() for t in self._merges.tokenize(word))
        return [*(piece + _CONTINUES for piece in first), last]

    def decode(self, pieces: Pieces) -> str:
        words = f"{' '.join(pieces)} ".replace(f"{_CONTINUES} ", "").split()
        return str(self._sentences.detokenize(words))

    def knows(self, character: str) -> bool:
        pieces = self.encode(character)
        in_words = f"{character}{_CONTINUES}" in self._vocabulary
        return (
            character == " " or in_words or (bool(pieces) and self._vocabulary.issuperset(pieces))
        )


def _read_merges(path: Path) -> BPE:
    header, *lines = path.read_text("utf-8").rstrip("\n").split("\n")
    if header.strip() != "#version: 0.2":
        raise ModelError(f"{path.name} is not in subword-nmt's format 0.2. Use a newer package.")
    # Of a merge that is listed twice, the first counts.
    merges = list(dict.fromkeys(tuple(line.strip(" ").split(" ")) for line in lines))
    symbols = {"<unk>", *(symbol for pair in merges for symbol in (*pair, "".join(pair)))}
    indices = {symbol: index for index, symbol in enumerate(symbols)}
    return BPE(indices, merges, unk_token="<unk>", end_of_word_suffix=_WORD_END)
