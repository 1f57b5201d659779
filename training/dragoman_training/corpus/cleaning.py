"""The filters of Lai, Libovický and Fraser (2021), and a few more, as verdicts on lines."""

import hashlib
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from pydantic import Field

from dragoman_models.records import Record
from dragoman_training.corpus.identification import identifier, in_any_script
from dragoman_training.corpus.shards import Codec, Encoded
from dragoman_training.corpus.sources import Batch
from dragoman_training.corpus.vocabulary import Vocabulary

_PUNCTUATION = regex.compile(r"[\p{P}\p{S}]+")
_LONGEST_PIECE = 16
_WORDS_OF_A_COPY = 3
_REMEMBERED_CHARACTERS = 5_000_000


class CleaningSettings(Record):
    normalize_punctuation: bool = True
    truecase: bool = False
    max_punctuation: float = Field(default=0.5, gt=0, le=1)
    """A line goes if this share of its characters, spaces aside, is punctuation or symbols."""
    deduplicate: bool = True
    identify_languages: bool = True
    max_pieces: int = Field(default=250, ge=1, le=100_000)
    max_length_ratio: float = Field(default=3.0, ge=1)
    drop_copies: bool = True
    """Pairs of three words or more whose sides differ only in case and punctuation."""

    def have_unfit_lengths(self, sides: Sequence[Encoded]) -> NDArray[np.bool_]:
        lengths = np.array([side.lengths for side in sides])  # [languages, lines]
        limit = np.minimum(self.max_length_ratio * lengths.min(0), self.max_pieces)
        return np.asarray(lengths.max(0) > limit)

    def are_alike_in_length(self, sides: Batch) -> NDArray[np.bool_]:
        """For text that no vocabulary fits yet, in characters or else in bytes: Chinese is short
        in the one, and Hindi long in the other."""
        characters = [list(map(len, lines)) for lines in sides]
        octets = [[len(line.encode()) for line in lines] for lines in sides]
        lengths = np.array([characters, octets])  # [measures, languages, lines]
        return np.asarray((lengths.max(1) <= self.max_length_ratio * lengths.min(1)).any(0))


class Verdict(IntEnum):
    """The first filter that a line fails."""

    INCOMPLETE = 0
    PUNCTUATION = 1
    DUPLICATE = 2
    LANGUAGE = 3
    LENGTH = 4
    COPY = 5
    EVALUATION = 6
    KEPT = 7


class Judged(NamedTuple):
    verdicts: NDArray[np.int64]
    """Of every filter but that for duplicates, which takes more than one batch to see."""
    hashes: NDArray[np.uint64]
    encoded: list[Encoded]


def letters(line: str) -> str:
    """Without space and punctuation."""
    return _PUNCTUATION.sub("", "".join(line.split()))


@dataclass(frozen=True)
class LineFilters:
    """What can be said of a line without its translation or a vocabulary."""

    settings: CleaningSettings
    held_out: Mapping[str, frozenset[str]]
    """By language, the case-folded `letters` of every evaluation line."""

    @classmethod
    def avoiding(
        cls, texts: Iterable[Mapping[str, Sequence[str]]], settings: CleaningSettings
    ) -> "LineFilters":
        held_out: dict[str, frozenset[str]] = {}
        for text in texts:
            for language, lines in text.items():
                keys = frozenset(letters(line).casefold() for line in lines)
                held_out[language] = held_out.get(language, frozenset()) | keys
        return cls(settings, held_out)

    def judge(self, lines: Sequence[str], language: str) -> tuple[NDArray[np.int64], list[str]]:
        """Verdicts, and each line's case-folded letters."""
        solids = ["".join(line.split()) for line in lines]
        words = [_PUNCTUATION.sub("", solid) for solid in solids]
        keys = [word.casefold() for word in words]
        sizes, word_sizes = (np.fromiter(map(len, texts), np.int64) for texts in (solids, words))
        held_out = self.held_out.get(language, frozenset())
        failures = {
            Verdict.INCOMPLETE: sizes == 0,
            Verdict.PUNCTUATION: sizes - word_sizes >= self.settings.max_punctuation * sizes,
            Verdict.LANGUAGE: self._foreign(lines, language),
            Verdict.EVALUATION: np.fromiter(map(held_out.__contains__, keys), bool),
        }
        return np.select(list(failures.values()), list(failures), Verdict.KEPT), keys

    def _foreign(self, lines: Sequence[str], language: str) -> NDArray[np.bool_]:
        if not self.settings.identify_languages:
            return np.zeros(len(lines), dtype=bool)
        return identifier().foreign(lines, in_any_script(language))


class WordEncoder:
    """No piece crosses a space, so each word is cut once, and after that it is looked up."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._words: dict[str, bytes] = {}
        self._size = 0

    def encode(self, lines: Sequence[str]) -> Encoded:
        if self._size > _REMEMBERED_CHARACTERS:
            self._words, self._size = {}, 0
        look_up = self._words.__getitem__
        rows = [line.split(" ") if "▁" not in line else [line] for line in lines]
        new = list(set(chain.from_iterable(rows)).difference(self._words))
        for word, indices in zip(new, self._vocabulary.encode(new), strict=True):
            self._words[word] = array("I", indices).tobytes()
        self._size += sum(map(len, new))
        packed = [b"".join(map(look_up, row)) for row in rows]
        tokens = np.frombuffer(b"".join(packed), dtype=np.uint32)
        return Encoded(tokens, np.fromiter(map(len, packed), np.int32) // tokens.itemsize)


class Cleaner:
    def __init__(self, filters: LineFilters, codec: Codec) -> None:
        self.filters, self.codec = filters, codec
        self._encoder = WordEncoder(codec.vocabulary)

    def __call__(self, job: tuple[Sequence[str], Batch]) -> Judged:
        languages, batch = job
        settings = self.filters.settings
        # No line beyond this can have few enough pieces, so the rest of it need not be looked at.
        longest = settings.max_pieces * _LONGEST_PIECE
        sides = [
            [prepare(line[:longest]) for line in lines]
            for prepare, lines in zip(
                (self.codec.preparation(code).prepare for code in languages), batch, strict=True
            )
        ]
        judged, keys = zip(*map(self.filters.judge, sides, languages), strict=True)
        encoded = list(map(self._encoder.encode, sides))
        characters = np.array([list(map(len, lines)) for lines in batch])  # [languages, lines]
        unfit = settings.have_unfit_lengths(encoded) | (characters.max(0) > longest)
        verdicts = [*judged, np.where(unfit, Verdict.LENGTH, Verdict.KEPT)]
        if settings.drop_copies and len(languages) == 2:
            copies = [
                first == second and len(line.split()) >= _WORDS_OF_A_COPY
                for first, second, line in zip(*keys, sides[0], strict=True)
            ]
            verdicts.append(np.where(copies, Verdict.COPY, Verdict.KEPT))
        return Judged(np.min(verdicts, axis=0), _hashes(languages, sides), encoded)


def _hashes(languages: Sequence[str], sides: Batch) -> NDArray[np.uint64]:
    """64 bits: among 400M pairs, the chance that even one is taken for another is 0.4%."""
    label = "-".join(languages) + "\n"
    digests = (
        hashlib.blake2b((label + "\n".join(row)).encode(), digest_size=8).digest()
        for row in zip(*sides, strict=True)
    )
    return np.frombuffer(b"".join(digests), dtype=np.uint64)


class Seen:
    """A set of hashes at 8 bytes each, as sorted runs that merge when they are of like size."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []

    def repeats(self, hashes: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """Which of them came before, here or in an earlier call."""
        fresh, places = np.unique(hashes, return_index=True)
        for run in self._runs:
            unseen = run.take(np.searchsorted(run, fresh), mode="clip") != fresh
            fresh, places = fresh[unseen], places[unseen]
        while self._runs and len(self._runs[-1]) <= 2 * len(fresh):
            fresh = np.concatenate([self._runs.pop(), fresh])
            fresh.sort(kind="stable")  # Which merges two sorted halves in linear time.
        if len(fresh):
            self._runs.append(fresh)
        repeated = np.ones(len(hashes), dtype=bool)
        repeated[places] = False
        return repeated
