"""An evaluation's scores, and their table."""

from typing import Literal

from dragoman_models.records import Record
from dragoman_training.corpus.report import markdown_table

MEAN = "mean"
_SIGNIFICANT = 0.05
_MOST_DIRECTIONS_LISTED = 6


class Score(Record):
    value: float
    margin: float
    """Half the width of the 95% bootstrap interval."""
    p_value: float | None = None
    """Of the difference from the baseline, which itself has none."""

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < _SIGNIFICANT

    def __str__(self) -> str:
        return f"{self.value:.1f} ± {self.margin:.1f}{'*' if self.is_significant else ' '}"


class Row(Record):
    system: str
    direction: str
    """Or `mean`."""
    scores: dict[str, Score]
    speed: float | None = None
    """In source words a second."""


class Evaluation(Record):
    format_version: Literal[1] = 1
    test: str
    baseline: Literal["first", "previous"]
    rows: tuple[Row, ...]
    signatures: tuple[str, ...]

    @property
    def systems(self) -> list[str]:
        return list(dict.fromkeys(row.system for row in self.rows))

    def by_direction(self, system: str, metric: str) -> dict[str, float]:
        return {
            row.direction: row.scores[metric].value
            for row in self.rows
            if row.system == system and row.direction != MEAN and metric in row.scores
        }

    def summary(self) -> str:
        """In Markdown. Of many directions it gives the mean and the best, as LMU's Table 2 does."""
        metrics = list(dict.fromkeys(name for row in self.rows for name in row.scores))
        many = len(self.by_direction(self.systems[0], "BLEU")) > _MOST_DIRECTIONS_LISTED
        compared = len(self.systems) > 1
        header = ["System", "Direction", *metrics, *["p (BLEU)"] * compared, *["Best BLEU"] * many]
        timed = any(row.speed for row in self.rows) and not many
        rows = []
        for row in self.rows:
            if many and row.direction != MEAN:
                continue
            p_value = row.scores["BLEU"].p_value
            cells = [row.system, row.direction, *(row.scores.get(name, "") for name in metrics)]
            cells += ["" if p_value is None else f"{p_value:.3f}"] * compared
            cells += [f"{row.speed:,.0f}" if row.speed else ""] * timed
            rows.append(cells + [self._best(row.system)] * many)
        notes = "± is half of the 95% bootstrap interval."
        if compared:
            notes += f" * differs from the {self.baseline} system at p < {_SIGNIFICANT}."
        signatures = "\n".join(f"    {signature}" for signature in self.signatures)
        table = markdown_table(header + ["Words/s"] * timed, rows)
        return f"On {self.test}:\n\n{table}\n\n{notes}\n\n{signatures}"

    def _best(self, system: str) -> str:
        direction, value = max(self.by_direction(system, "BLEU").items(), key=lambda item: item[1])
        return f"{direction} ({value:.1f})"
