"""The losses of training runs as a picture."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dragoman_models.errors import InvalidInput

_PANELS_IN_A_ROW = 4
_STYLES = {"training/loss": {"linewidth": 1}, "validation/loss": {"marker": "o", "markersize": 4}}


def curves_figure(runs: Mapping[str, Path]) -> Figure:
    """A panel for each folder of TensorBoard curves."""
    columns = min(len(runs), _PANELS_IN_A_ROW)
    rows = -(-len(runs) // columns)
    figure = Figure(figsize=(3.2 * columns + 0.4, 2.4 * rows + 0.4), layout="constrained")
    for number, (name, folder) in enumerate(runs.items(), start=1):
        if not folder.is_dir():
            raise InvalidInput(f"{name} has no curves. Name a training or a search stage.")
        events = EventAccumulator(str(folder)).Reload()
        axes = figure.add_subplot(rows, columns, number)
        for tag, style in _STYLES.items():
            steps, losses = zip(*((p.step, p.value) for p in events.Scalars(tag)), strict=True)
            axes.plot(steps, losses, label=tag.removesuffix("/loss"), **style)  # type: ignore[arg-type]
        # A new network's first steps would flatten all that follows.
        axes.set_ylim(top=min(axes.get_ylim()[1], 1.5 * max(losses)))
        axes.set_title(f"{name}: {losses[-1]:.3f}", fontsize=10, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
    figure.axes[0].legend(frameon=False)
    figure.supxlabel("step", fontsize=10)
    figure.supylabel("loss, in nats for each piece", fontsize=10)
    return figure
