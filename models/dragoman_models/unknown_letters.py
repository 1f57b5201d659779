"""Letters that a language needs but a model's vocabulary lacks, such as T5's Ö and œ.

The model writes its unknown piece for them. Forbidding that only makes it skip the letter.
"""

from anyascii import anyascii

from dragoman_models.engines import Pieces
from dragoman_models.tokenizers import Tokenizer

_UNKNOWN = "<unk>"
# The likeliest first, since that one wins a tie.
_LETTERS = {"de": "ÖÜÄß", "fr": "ÀœïÇÉÊÎÈÂÔŒëÿ", "ro": "ÎȘȚĂÂșțăâî"}
_WORDS_OF_ONE_LETTER = "À"


def respelt(pieces: Pieces, tokenizer: Tokenizer, language: str) -> Pieces:
    """Each unknown piece becomes the missing letter that makes the commonest word, if one fits."""
    if _UNKNOWN not in pieces:
        return pieces
    missing = [letter for letter in _LETTERS.get(language, "") if not tokenizer.knows(letter)]
    mended = list(pieces)
    for index in (index for index, piece in enumerate(pieces) if piece == _UNKNOWN):
        before = "".join(mended[:index]).rpartition("▁")[2]
        after = "".join(mended[index + 1 :]).partition("▁")[0]
        inside, alone = before[-1:].isalpha(), not (before[-1:] + after[:1]).isalpha()
        fitting = [
            letter
            for letter in missing
            if (letter in _WORDS_OF_ONE_LETTER) == alone and not (inside and letter.isupper())
        ]
        if fitting:
            # The commoner a word, the fewer its pieces, in the nearest spelling that is known.
            words = {letter: before + _nearest(letter, tokenizer) + after for letter in fitting}
            mended[index] = min(fitting, key=lambda letter: len(tokenizer.encode(words[letter])))
    return mended


def _nearest(letter: str, tokenizer: Tokenizer) -> str:
    return letter.lower() if tokenizer.knows(letter.lower()) else anyascii(letter.lower())
