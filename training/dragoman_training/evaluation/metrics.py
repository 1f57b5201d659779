"""Scores that compare the surface of a translation with its reference."""

from collections.abc import Sequence

from sacrebleu.metrics import BLEU


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str = "") -> float:
    """Cased sacreBLEU of detokenised text, from 0 to 100."""
    return float(BLEU(force=True).corpus_score(hypotheses, [references]).score)
