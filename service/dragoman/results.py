"""What a caller gets back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from dragoman.text.checks import Check
from dragoman_models.decoding import Candidate


@dataclass(frozen=True, slots=True)
class Scores:
    """Log-probabilities are summed over a text's sentences; total and agreement are their means.

    A scorer that was not used is null. A pivot reports its second step.
    """

    total: float
    forward: float
    reverse: float | None
    language_model: float | None
    agreement: float | None

    @classmethod
    def of(cls, candidates: Sequence[Candidate]) -> Self | None:
        if not candidates:
            return None
        count = len(candidates)
        return cls(
            sum(one.score for one in candidates) / count,
            sum(one.forward for one in candidates),
            _sum([one.reverse for one in candidates]),
            _sum([one.language_model for one in candidates]),
            _sum([one.agreement and one.agreement / count for one in candidates]),
        )


def _sum(values: list[float | None]) -> float | None:
    return None if None in values else sum(filter(None, values))


@dataclass(frozen=True, slots=True)
class Alternative:
    text: str
    scores: Scores | None


@dataclass(frozen=True, slots=True)
class Fault:
    """A check that a sentence's translation failed, even when it was decoded again."""

    check: Check
    message: str
    sentence: str


@dataclass(frozen=True, slots=True)
class SentencePair:
    """A sentence of the source, and the stretch of the translation that came from it."""

    source: str
    text: str


@dataclass(frozen=True, slots=True)
class Translation:
    text: str
    source: str
    target: str
    route: str | None
    """Direction and version, such as de-fr@3 or de-en@1+en-fr@2. Null if source is target."""
    confidence: float | None = None
    """In the source language, from 0 to 1, if it was detected."""
    scores: Scores | None = None
    alternatives: list[Alternative] = field(default_factory=list)
    warnings: list[Fault] = field(default_factory=list)
    sentences: list[SentencePair] = field(default_factory=list)
    """In order, if they were asked for."""

    def copy(self) -> Self:
        """With lists of its own, which its owner may change."""
        return replace(
            self,
            alternatives=list(self.alternatives),
            warnings=list(self.warnings),
            sentences=list(self.sentences),
        )
