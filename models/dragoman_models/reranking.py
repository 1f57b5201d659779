"""The choice among candidates. The server, evaluation and tuning all make it here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from dragoman_models.records import Record


class Weights(Record):
    """Of (log p(y|x) + λ₁ log p(x|y) + λ₂ log p(y)) / |y|^α + μ agreement(y)."""

    reverse: float = Field(default=0.0, ge=0, allow_inf_nan=False)  # λ₁
    language_model: float = Field(default=0.0, ge=0, allow_inf_nan=False)  # λ₂
    length: float = Field(default=1.0, ge=0, le=3)  # α
    agreement: float = Field(default=0.0, ge=0, allow_inf_nan=False)  # μ


class Features(NamedTuple):
    """What is known of one candidate. A scorer that was not asked leaves 0."""

    forward: float
    reverse: float
    language_model: float
    length: float
    """In the pieces of the route's first model, end mark included."""
    agreement: float


def combine(features: NDArray[np.float64], weights: Weights) -> NDArray[np.float64]:
    """Scores from features: [..., Features] -> [...]."""
    forward, reverse, language_model, length, agreement = np.moveaxis(features, -1, 0)
    channel = forward + weights.reverse * reverse + weights.language_model * language_model
    scores: NDArray[np.float64] = channel / length**weights.length + weights.agreement * agreement
    return scores


def agreements(candidates: Sequence[str]) -> list[float]:
    """Each candidate's mean chrF against the list, from 0 to 1: its minimum-Bayes-risk utility."""
    from fastchrf import pairwise_chrf

    (table,) = pairwise_chrf([candidates], [candidates])
    return [sum(row) / len(row) / 100 for row in table]
