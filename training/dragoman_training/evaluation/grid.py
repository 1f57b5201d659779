"""The score of every direction as a picture, like Figure 1 of Lai, Libovický and Fraser (2021)."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from dragoman_models.languages import Direction
from dragoman_training.evaluation.results import Evaluation

_PANELS_IN_A_ROW = 3
_INCHES_A_CELL = 0.62


def draw_grid(evaluation: Evaluation, path: Path) -> None:
    """A panel for each system, on one colour scale."""
    grid_figure(evaluation).savefig(path, dpi=150)


def grid_figure(evaluation: Evaluation) -> Figure:
    metric = "spBLEU" if "spBLEU" in evaluation.rows[0].scores else "BLEU"
    panels = {
        system: {Direction.parse(d): v for d, v in evaluation.by_direction(system, metric).items()}
        for system in evaluation.systems
    }
    directions = [direction for scores in panels.values() for direction in scores]
    languages = list(dict.fromkeys(code for direction in directions for code in direction))
    values = [value for scores in panels.values() for value in scores.values()]
    scale = Normalize(0, max(*values, 1))

    columns = min(len(panels), _PANELS_IN_A_ROW)
    rows = -(-len(panels) // columns)
    side = max(3, _INCHES_A_CELL * len(languages) + 1)
    figure = Figure(figsize=(side * columns + 0.6, side * rows + 0.2), layout="compressed")
    for number, (system, scores) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, number)
        _draw_panel(axes, scores, languages, scale)
        mean = np.mean(list(scores.values()))
        name = system if len(system) <= 8 * side else f"…{system[-int(8 * side) :]}"
        axes.set_title(f"{name}\nmean {metric} {mean:.1f}", fontsize=11, parse_math=False)
    bar = figure.colorbar(figure.axes[0].images[0], ax=figure.axes, label=metric, aspect=30)
    bar.ax.spines[:].set_visible(False)
    return figure


def _draw_panel(
    axes: Axes, scores: dict[Direction, float], languages: list[str], scale: Normalize
) -> None:
    table = np.full((len(languages), len(languages)), np.nan)  # [source, target]
    for (source, target), value in scores.items():
        row, column = languages.index(source), languages.index(target)
        table[row, column] = value
        colour = "white" if scale(value) > 0.6 else "black"
        axes.text(column, row, f"{value:.1f}", ha="center", va="center", color=colour)
    axes.imshow(table, cmap="Blues", norm=scale)
    places = np.arange(len(languages))
    axes.set_xticks(places, languages)
    axes.set_yticks(places, languages)
    axes.set_xticks(places[1:] - 0.5, minor=True)
    axes.set_yticks(places[1:] - 0.5, minor=True)
    axes.grid(which="minor", color="white", linewidth=2)
    axes.tick_params(which="both", length=0)
    axes.spines[:].set_visible(False)
    axes.set(xlabel="into", ylabel="from")
