"""The full-size presets take a step, and a narrow 48-layer MSC meets a plain stack as deep.

    python -m loadtest.deep_networks presets CORPUS
    python -m loadtest.deep_networks depth CORPUS [--steps N]

CORPUS is a prepared corpus with de-fr. Scores are on its validation set.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dragoman_models.architecture import PRESETS
from dragoman_models.checkpoint import Checkpoint
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.run import train
from loadtest import harness

Row = tuple[str, ...]

NARROW = {"encoder_layers": 48, "decoder_layers": 6, "width": 32, "feed_forward": 64, "heads": 2}


def run(name: str, corpus: Path, **settings: Any) -> Row:
    """Trains in a folder that is thrown away, and returns a row of the table."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        result = train(
            TrainingConfig(
                corpora=(corpus,), output=Path(folder), hardware={"threads": 1}, **settings
            )
        )
        seconds = time.process_time() - started
        size = sum(weight.numel() for weight in Checkpoint(result.checkpoint).weights().values())
    assert math.isfinite(result.scores["loss"])
    loss, bleu = result.scores["loss"], result.scores.get("bleu")
    scores = f"{loss:.3f}", "" if bleu is None else f"{bleu:.1f}"
    return name, f"{size / 1e6:.2f}M", str(result.steps), f"{seconds:.0f}", *scores


def step_presets(corpus: Path) -> Iterator[Row]:
    for name, shape in PRESETS.items():
        task = {"language": "fr"} if shape.get("kind") == "language" else {"directions": ["de-fr"]}
        yield run(
            name,
            corpus,
            network=name,
            batches={"pieces": 64},
            stop={"steps": 1},
            validation={"metric": "loss", "lines": 2},
            **task,
        )


def compare_depths(corpus: Path, steps: int) -> Iterator[Row]:
    for name, kind in ("MSC, 48+6", "msc"), ("Transformer, 48+6", "transformer"):
        yield run(
            name,
            corpus,
            directions=["de-fr"],
            network=NARROW | {"kind": kind, "dropout": 0},
            batches={"pieces": 1000},
            optimizer={
                "kind": "muon",
                "learning_rate": 0.01,
                "warmup_steps": 30,
                "schedule": "linear",
            },
            stop={"steps": steps},
            validation={"every_steps": steps},
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["presets", "depth"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--steps", type=int, default=200)
    options = parser.parse_args()
    corpus = options.corpus
    harness.print_table(
        ["Network", "Weights", "Steps", "CPU seconds", "Loss", "BLEU"],
        step_presets(corpus)
        if options.what == "presets"
        else compare_depths(corpus, options.steps),
    )


if __name__ == "__main__":
    main()
