"""The full-size presets take a step, and a narrow 48-layer MSC meets a plain stack as deep.

    python loadtest/deep_networks.py presets CORPUS
    python loadtest/deep_networks.py depth CORPUS [--steps N]

CORPUS is a prepared corpus with de-fr. Scores are on its validation set.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path
from typing import Any

from dragoman_models.architecture import PRESETS
from dragoman_models.checkpoint import Checkpoint
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.run import train

NARROW = {"encoder_layers": 48, "decoder_layers": 6, "width": 32, "feed_forward": 64, "heads": 2}


def run(name: str, corpus: Path, **settings: Any) -> None:
    """Trains in a folder that is thrown away, and prints a row of the table."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        result = train(TrainingConfig(corpora=(corpus,), output=Path(folder), **settings))
        seconds = time.process_time() - started
        size = sum(weight.numel() for weight in Checkpoint(result.checkpoint).weights().values())
    assert math.isfinite(result.scores["loss"])
    bleu = f"{result.scores['bleu']:.1f}" if "bleu" in result.scores else ""
    cells = (
        name,
        f"{size / 1e6:.1f}M",
        result.steps,
        f"{seconds:.0f}",
        f"{result.scores['loss']:.3f}",
    )
    print("", *cells, bleu, "", sep=" | ", flush=True)


def step_presets(corpus: Path) -> None:
    for name, shape in PRESETS.items():
        task = {"language": "fr"} if shape.get("kind") == "language" else {"directions": ["de-fr"]}
        run(
            name,
            corpus,
            network=name,
            batches={"pieces": 64},
            stop={"steps": 1},
            validation={"metric": "loss", "lines": 2},
            **task,
        )


def compare_depths(corpus: Path, steps: int) -> None:
    for name, kind in ("MSC, 48+6", "msc"), ("Transformer, 48+6", "transformer"):
        run(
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
    parser.add_argument("--steps", type=int, default=400)
    options = parser.parse_args()
    print("| Network | Weights | Steps | CPU seconds | Loss | BLEU |\n|---|---|---|---|---|---|")
    if options.what == "presets":
        step_presets(options.corpus)
    else:
        compare_depths(options.corpus, options.steps)


if __name__ == "__main__":
    main()
