"""Recently decoded sentences, and recent answers to short requests."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from dragoman.metrics import Metrics
from dragoman.results import Translation
from dragoman_models.decoding import Candidate, Decoder, Effort
from dragoman_models.languages import Direction

# What the objects around a text weigh, in characters, so that short ones cannot outgrow the bound.
_OVERHEAD = 100


@dataclass(slots=True)
class Answer:
    """A request's translations, and what the metrics count each time that they are given."""

    translations: list[Translation] = field(default_factory=list)
    words: dict[Direction, int] = field(default_factory=dict)
    sentences: int = 0


class Cache:
    """Both kinds share one budget of characters. The least recently used go first."""

    def __init__(self, characters: int, metrics: Metrics) -> None:
        self._size = self._room = characters
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._words = cache(metrics.words.labels)
        self._failed_checks = metrics.failed_checks.labels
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
                weight = len(sentence) + sum(map(_candidate_weight, candidates))
                self._put((route, effort, sentence), candidates, weight)
        return [known[sentence] for sentence in sentences]

    def recall(self, request: Hashable, quality: str) -> list[Translation] | None:
        """The translations are shared with other callers, and must not be changed."""
        answer: Answer | None = self._get(request)
        if answer is None:
            return None
        self._hits.inc(answer.sentences)
        for direction, words in answer.words.items():
            self._words(direction, quality).inc(words)
        for translation in answer.translations:
            for fault in translation.warnings:
                self._failed_checks(fault.check).inc()
        return answer.translations

    def remember(self, request: Hashable, characters: int, answer: Answer) -> None:
        """`request` holds all that the answer depends on, in about `characters`."""
        weight = _OVERHEAD + characters + sum(map(_translation_weight, answer.translations))
        self._put(request, answer, weight)

    def _get(self, key: Hashable) -> Any:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def _put(self, key: Hashable, value: object, weight: int) -> None:
        if weight > self._size:
            return
        with self._lock:
            if key in self._entries:
                return
            self._entries[key] = value, weight
            self._room -= weight
            while self._room < 0:
                _, (_, freed) = self._entries.popitem(last=False)
                self._room += freed


def _candidate_weight(one: Candidate) -> int:
    # Attention is a float for each pair of a source and a target piece.
    return _OVERHEAD + len(one.text) + (4 * one.length**2 if one.align else 0)


def _translation_weight(one: Translation) -> int:
    texts = [one.text, *(other.text for other in one.alternatives)]
    texts += [fault.sentence for fault in one.warnings]
    texts += [pair.source + pair.text for pair in one.sentences]
    return sum(_OVERHEAD + len(text) for text in texts)
