"""Whether lines are in the language that they should be in, for many lines at once.

This is py3langid's model. Its own loop takes a line at a time, which would be most of the time
that cleaning takes, so its automaton is run here on all lines in step.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

# Too close for the model to tell apart in a sentence, so none of them counts against another.
_KIN = (
    {"hr", "bs", "sr-Latn"},
    {"ms", "id"},
    {"no", "nb", "nn"},
    {"zh", "zh-Hant", "wuu", "yue"},
    {"ar", "ary", "arz"},
    {"ku", "sdh"},
)
_ENOUGH_BYTES = 400
_LINES_AT_ONCE = 2048
_LINES_IN_CACHE = 32


class Identifier:
    def __init__(self) -> None:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        model = LanguageIdentifier.from_model_file(MODEL_FILE)
        self.labels: list[str] = list(model.nb_classes)
        # Serbian has two columns under one name, and the second is for its Latin script.
        self.labels[self.labels.index("sr") + 1] = "sr-Latn"
        self._moves = np.asarray(model.tk_nextmove)  # [rows * 256] -> state
        self._row_start = np.asarray(model.tk_row, dtype=np.int64) * 256  # [states]
        self._feature = np.asarray(model.tk_output, dtype=np.int32)  # [states], or -1
        self._weights = model.nb_ptc.astype(np.float32)  # [features, labels]
        self._prior = model.nb_pc

    def knows(self, language: str) -> bool:
        return bool(self._columns([language]))

    def foreign(
        self, lines: Sequence[str], languages: Sequence[str], odds: float = 10
    ) -> NDArray[np.bool_]:
        """Which lines have another language `odds` times likelier than `languages` and their kin.

        A word or two seldom give such odds. No line is foreign to a language that the model lacks.
        """
        if not self.knows(languages[0]):
            return np.zeros(len(lines), dtype=bool)
        probabilities = self.probabilities(lines)
        own = probabilities[:, self._columns(languages)].sum(1)
        return np.asarray(probabilities.max(1) > odds * own)

    def probability(self, lines: Sequence[str], languages: Sequence[str]) -> float:
        """That one of the lines, taken at random, is in one of `languages` or their kin."""
        return float(self.probabilities(lines)[:, self._columns(languages)].sum(1).mean())

    def probabilities(self, lines: Sequence[str]) -> NDArray[np.float32]:
        """[lines, labels]"""
        texts = [(line.lower() if line.isupper() else line).encode() for line in lines]
        lengths = np.fromiter(map(len, texts), np.int64).clip(1, _ENOUGH_BYTES)
        scores = np.empty((len(texts), len(self.labels)), dtype=np.float32)
        longest_first = np.argsort(-lengths)
        for start in range(0, len(texts), _LINES_AT_ONCE):
            rows = longest_first[start : start + _LINES_AT_ONCE]
            scores[rows] = self._scores(self._features([texts[row] for row in rows], lengths[rows]))
        # The library's temperature, which keeps long lines from being overconfident.
        scores = np.exp((scores - scores.max(1, keepdims=True)) / np.sqrt(lengths)[:, None])
        return np.asarray(scores / scores.sum(1, keepdims=True), dtype=np.float32)

    def _columns(self, languages: Sequence[str]) -> list[int]:
        accepted = set(languages).union(*(kin for kin in _KIN if not kin.isdisjoint(languages)))
        return [column for column, label in enumerate(self.labels) if label in accepted]

    def _features(self, texts: list[bytes], lengths: NDArray[np.int64]) -> NDArray[np.int32]:
        """The feature that ends at each byte, or -1: [lines, longest]. Longest lines first."""
        width = int(lengths[0])
        letters = np.array(texts, dtype=f"S{width}").view(np.uint8).reshape(-1, width).T.copy()
        features = np.full(letters.shape, -1, dtype=np.int32)
        states = np.zeros(len(texts), dtype=np.int64)
        for position, unfinished in enumerate(np.searchsorted(-lengths, -np.arange(width))):
            row_starts = self._row_start.take(states[:unfinished])
            states = self._moves.take(row_starts + letters[position, :unfinished])
            features[position, :unfinished] = self._feature.take(states)
        return features.T.copy()

    def _scores(self, features: NDArray[np.int32]) -> NDArray[np.float32]:
        """Naive Bayes, in which a feature weighs log(1 + its count): [lines, labels]."""
        features = -np.sort(-features, axis=1)
        first = np.ones(features.shape, dtype=bool)
        first[:, 1:] = features[:, 1:] != features[:, :-1]
        weights = np.zeros(features.shape, dtype=np.float32)
        weights[first] = np.log1p(np.diff(np.flatnonzero(first), append=features.size))
        weights[features < 0] = 0
        found = (features >= 0).sum(1)
        scores = np.empty((len(features), len(self.labels)), dtype=np.float32)
        for start in range(0, len(features), _LINES_IN_CACHE):
            rows = slice(start, start + _LINES_IN_CACHE)
            block = rows, slice(found[rows].max())
            table = self._weights.take(features[block], axis=0)  # [lines, features, labels]
            scores[rows] = (weights[block][:, None] @ table)[:, 0]
        return np.asarray(scores + self._prior * (found > 0)[:, None])


@cache
def identifier() -> Identifier:
    return Identifier()


def in_any_script(language: str) -> tuple[str, ...]:
    """Corpora file Serbian under `sr` in both of its scripts."""
    return (language, "sr-Latn") if language == "sr" else (language,)
