"""Which words of a source each word of its translation comes from, read off the attention."""

import numpy as np
import regex
from numpy.typing import NDArray

from dragoman_models.engines import Pieces

Alignment = NDArray[np.float32]
"""[target words, source words]. Each row sums to 1."""

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts that put no spaces between words, for use in a character class."""

WORD = regex.compile(rf"[\w--[{UNSPACED}]]+|(?=\S)\X", regex.V1)
_PIECE_MARKS = regex.compile(r"^[▁Ġ]|@@$")


def align(
    source: str,
    source_pieces: Pieces,
    target: str,
    target_pieces: Pieces,
    attention: NDArray[np.float32],  # [target pieces, source pieces], tags left out
) -> Alignment:
    mass = _membership(target, target_pieces).T @ attention @ _membership(source, source_pieces)
    mass = _normalized(_normalized(mass) * (1 + 4 * _cognates(source, target)))
    # An article attends to its noun, for the gender, but less than the noun's translation does.
    # So each source word goes to those that attend to it most.
    return _normalized((mass / mass.max(axis=0)) ** 4)


def diagonal(source: str, target: str) -> Alignment:
    """The guess for an engine without attention: the same order, and words that look alike."""
    rows, columns = (np.linspace(0, 1, len(WORD.findall(text))) for text in (target, source))
    nearness = np.exp(-16 * np.abs(rows[:, None] - columns))
    return _normalized((nearness + _cognates(source, target)).astype(np.float32))


def _normalized(mass: NDArray[np.float32]) -> Alignment:
    mass = mass + np.float32(1e-9)
    shares: Alignment = mass / mass.sum(axis=1, keepdims=True)
    return shares


def _cognates(source: str, target: str) -> NDArray[np.float32]:
    rows, columns = (
        np.array([word.casefold()[:5] for word in WORD.findall(text)], dtype="U5")
        for text in (target, source)
    )
    alike: NDArray[np.float32] = (rows[:, None] == columns).astype(np.float32)
    return alike


def _membership(text: str, pieces: Pieces) -> NDArray[np.float32]:
    """[pieces, words], with a 1 where a piece is part of a word."""
    word_ends = [word.end() for word in WORD.finditer(text)]
    starts, cursor, skipped = [], 0, 0
    for piece in pieces:
        spelling = _PIECE_MARKS.sub("", piece)
        # Byte pieces and normalised ones are not spelt as in the text: stay, and look further next.
        found = text.find(spelling, cursor, cursor + len(spelling) + skipped + 1)
        starts.append(cursor + text.startswith(" ", cursor) if found < 0 else found)
        if found < 0:
            skipped += len(spelling) + 1
        elif spelling:
            cursor, skipped = found + len(spelling), 0
    words = np.searchsorted(word_ends, starts, side="right")
    membership: NDArray[np.float32] = (words[:, None] == np.arange(len(word_ends))).astype("f4")
    return membership
