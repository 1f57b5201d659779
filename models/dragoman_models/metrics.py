"""Metrics as sums over lines, so that one bootstrap serves them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU, CHRF

from dragoman_models.bleu import bleu_tokenizer


class Metric(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def signature(self) -> str:
        """All that it takes to get the same score again."""

    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[str]
    ) -> NDArray[np.float64]:
        """[lines, counts]"""

    def score(self, totals: NDArray[np.float64]) -> float:
        """From 0 to 100, given the statistics' sum over lines."""


@dataclass(frozen=True)
class SacreMetric:
    name: str
    scorer: Any
    segment: Callable[[str], str] = str
    tokenizer: str | None = None
    """What `segment` is, for the signature."""

    @property
    def signature(self) -> str:
        self.scorer.num_refs = 1
        signature = str(self.scorer.get_signature())
        return (
            signature.replace("tok:none", f"tok:{self.tokenizer}") if self.tokenizer else signature
        )

    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[str]
    ) -> NDArray[np.float64]:
        counts = self.scorer._extract_corpus_statistics(
            list(map(self.segment, hypotheses)), [list(map(self.segment, references))]
        )
        return np.array(counts, dtype=np.float64)

    def score(self, totals: NDArray[np.float64]) -> float:
        return float(self.scorer._compute_score_from_stats(totals.tolist()).score)


def bleu_metric(language: str) -> SacreMetric:
    return SacreMetric("BLEU", BLEU(tokenize=bleu_tokenizer(language), force=True))


def chrf_metric() -> SacreMetric:
    return SacreMetric("chrF", CHRF())
