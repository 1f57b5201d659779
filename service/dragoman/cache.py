"""Recently decoded sentences."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from dragoman.metrics import Metrics
from dragoman_models.decoding import Candidate, Decoder, Effort

_Key = tuple[str, Effort, str]

# What a candidate's objects weigh, in characters, so that short sentences cannot outgrow the bound.
_OVERHEAD = 100


class SentenceCache:
    """Keyed on route version, effort and sentence. The least recently used go first."""

    def __init__(self, characters: int, metrics: Metrics) -> None:
        self._room = characters
        self._entries: OrderedDict[_Key, list[Candidate]] = OrderedDict()
        self._lock = threading.Lock()
        self._hits = metrics.cache_lookups.labels("hit")
        self._misses = metrics.cache_lookups.labels("miss")
        metrics.cache_fill.set_function(lambda: 1 - self._room / characters if characters else 0)

    async def decode(
        self, decoder: Decoder, sentences: Sequence[str], effort: Effort
    ) -> list[list[Candidate]]:
        """As `decoder.decode`, which is given only what is new, and each such sentence once."""
        route = decoder.route.name
        known = {sentence: self._get((route, effort, sentence)) for sentence in sentences}
        new = [sentence for sentence, candidates in known.items() if not candidates]
        self._hits.inc(len(sentences) - len(new))
        if new:
            self._misses.inc(len(new))
            for sentence, candidates in zip(new, await decoder.decode(new, effort), strict=True):
                known[sentence] = candidates
                self._put((route, effort, sentence), candidates)
        return [known[sentence] for sentence in sentences]

    def _get(self, key: _Key) -> list[Candidate]:
        with self._lock:
            if key not in self._entries:
                return []
            self._entries.move_to_end(key)
            return self._entries[key]

    def _put(self, key: _Key, candidates: list[Candidate]) -> None:
        with self._lock:
            if key in self._entries:
                return
            self._entries[key] = candidates
            self._room -= _weight(key, candidates)
            while self._room < 0:
                self._room += _weight(*self._entries.popitem(last=False))


def _weight(key: _Key, candidates: list[Candidate]) -> int:
    # Attention is a float for each pair of a source and a target piece.
    return len(key[2]) + sum(
        _OVERHEAD + len(one.text) + (4 * one.length**2 if one.align else 0) for one in candidates
    )
