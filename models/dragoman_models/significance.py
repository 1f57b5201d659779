"""The paired bootstrap (Koehn, 2004)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman_models.metrics import Metric

RESAMPLES = 1000
SEED = 12345


class Estimate(NamedTuple):
    value: float
    resampled: NDArray[np.float64]  # [resamples]

    @classmethod
    def of(cls, metric: Metric, statistics: NDArray[np.float64]) -> "Estimate":
        """Sets of one size are resampled alike, which is what pairs systems and directions."""
        lines = len(statistics)
        random = np.random.default_rng(SEED)
        draws = (
            np.bincount(random.integers(lines, size=lines), minlength=lines)
            for _ in range(RESAMPLES)
        )
        resampled = [metric.score(times @ statistics) for times in draws]
        return cls(metric.score(statistics.sum(0)), np.array(resampled))

    @classmethod
    def mean(cls, estimates: Sequence["Estimate"]) -> "Estimate":
        values, resampled = zip(*estimates, strict=True)
        return cls(float(np.mean(values)), np.mean(resampled, axis=0))

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return float(high - low) / 2

    def p_value(self, baseline: "Estimate") -> float:
        """Two-sided: how often chance alone moves the difference as far as it is from zero."""
        differences = self.resampled - baseline.resampled
        by_chance = abs(differences - differences.mean()) >= abs(self.value - baseline.value)
        return float(by_chance.sum() + 1) / (len(differences) + 1)
