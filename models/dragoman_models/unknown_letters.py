"""Letters that a language needs but a model's vocabulary lacks, such as T5's Ä and œ.

The model writes its unknown piece for them. Forbidding that only makes it skip the letter.
"""

import re

from dragoman_models.engines import Pieces
from dragoman_models.tokenizers import Tokenizer

_UNKNOWN = "<unk>"
_GAP = "_"
# Where each letter can stand. The first that fits is taken.
_SPELLINGS = {
    "de": {
        "Ö": r"\b_(?:ff|ft|k|l(?!t)|st(?![he])|ster|rt|d|se)",
        "Ä": r"\b_(?:n|r(?!t)|g|h|th|tz|tn|p|lt|m|qu|u|sth|ste|ch|ck)",
        "Ü": r"\b_(?:b|pp)",
    },
    "fr": {
        "À": r"(?<![\w'’])_ \w",
        "Ç": r"\b_a\b",
        "Ê": r"\b_t(?:re|es)",
        "Î": r"\b_l(?:es?|ots?)\b",
        "Â": r"\b_(?:g[eé]|me|ne)",
        "œ": r"_(?:u|il|soph|stro|no|d[èi]|c[ou])|f_t",
        "ë": r"[Nn]o_l|(?:Isra|Rapha|Micha|Ga|Jo)_l|gu_s?\b|cano_|Citro_",
        "ï": r"[aeou]_",
    },
}


def respelt(pieces: Pieces, tokenizer: Tokenizer, language: str) -> Pieces:
    """An unknown piece becomes the missing letter that the spelling around it calls for, if any."""
    if _UNKNOWN not in pieces:
        return pieces
    mended = list(pieces)
    for index in (index for index, piece in enumerate(pieces) if piece == _UNKNOWN):
        around = "".join([*mended[:index], _GAP, *mended[index + 1 :]]).replace("▁", " ")
        for letter, place in _SPELLINGS.get(language, {}).items():
            if re.search(place, around) and not tokenizer.knows(letter):
                mended[index] = letter
                break
    return mended
