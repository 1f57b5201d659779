"""Target pieces per second of Dragoman's trainer and of eole's, side by side.

    python -m loadtest.training_speed CORPUS

CORPUS is a prepared corpus with de-fr. Both trainers get its pieces, the same shape, AdamW, the
same dropout and label smoothing, the same cores, and updates of about the same size. The first 20
steps are not counted. eole is installed under .peers/ on first use. It runs as it comes, and again
with the allocator settings that Dragoman gives itself.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from statistics import harmonic_mean

import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dragoman_models.hardware import usable_cores
from dragoman_training.corpus.shards import PreparedCorpus
from loadtest import harness

EOLE = "eole==0.6.4"
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}
SHAPE = {"encoder_layers": 4, "decoder_layers": 2, "width": 128, "feed_forward": 384, "heads": 4}
PIECES_PER_UPDATE = 4096
STEPS_PER_REPORT = 20


def install_eole() -> Path:
    same_torch = f"torch=={version('torch').partition('+')[0]}"
    return harness.peer_python("eole", same_torch, EOLE, "aiohttp").with_name("eole")


def write_pieces(corpus: PreparedCorpus, folder: Path) -> None:
    """eole gets the text already cut into pieces, as Dragoman does."""
    pieces = corpus.codec.vocabulary.pieces
    # Indices as names, since a piece may hold characters that eole takes for spaces.
    (folder / "vocabulary").write_text("".join(f"p{n}\n" for n in range(4, len(pieces))))
    shards = [shard for shard in corpus.shards("train") if {"de", "fr"} <= set(shard.languages)]
    for language in ("de", "fr"):
        with (folder / language).open("w") as file:
            for sequences in (corpus.sequences(shard, language) for shard in shards):
                for line in range(len(sequences)):
                    print(*(f"p{n}" for n in sequences[line]), file=file)


def eole_settings(folder: Path, steps: int) -> dict[str, object]:
    return {
        "data": {"corpus_1": {"path_src": f"{folder}/de", "path_tgt": f"{folder}/fr"}},
        "src_vocab": f"{folder}/vocabulary",
        "share_vocab": True,
        "vocab_size_multiple": 1,
        "report_every": STEPS_PER_REPORT,
        "seed": 1,
        "model": {
            "architecture": "transformer",
            "encoder": {"layers": SHAPE["encoder_layers"]},
            "decoder": {"layers": SHAPE["decoder_layers"]},
            "hidden_size": SHAPE["width"],
            "transformer_ff": SHAPE["feed_forward"],
            "heads": SHAPE["heads"],
            "embeddings": {"word_vec_size": SHAPE["width"]},
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "generator_bias": False,
        },
        "training": {
            "model_path": f"{folder}/eole",
            "train_steps": steps,
            "batch_type": "tokens",
            "batch_size": PIECES_PER_UPDATE,
            "bucket_size": 32768,
            "normalization": "tokens",
            "num_workers": 0,
            "compute_dtype": "fp32",
            "self_attn_backend": "pytorch",
            "log_attention_entropy": False,
            "optim": "adamw",
            "learning_rate": 1e-3,
            "param_init_method": "xavier_uniform",
            "max_grad_norm": 1,
            "dropout": [0.1],
            "attention_dropout": [0.0],
            "label_smoothing": 0.1,
        },
    }


def eole_speed(folder: Path, steps: int, cores: int, variables: dict[str, str]) -> float:
    (folder / "eole.yaml").write_text(yaml.safe_dump(eole_settings(folder, steps)))
    log = run([install_eole(), "train", "--config", folder / "eole.yaml"], cores, variables)
    return harmonic_mean([float(rate) for rate in re.findall(r"/ *(\d+) tok/s", log)[1:]])


def dragoman_speed(corpus: Path, folder: Path, steps: int, cores: int) -> float:
    settings = {
        "corpora": [str(corpus)],
        "output": str(folder / "dragoman"),
        "directions": ["de-fr"],
        "network": SHAPE | {"dropout": 0.1},
        "batches": {"pieces": PIECES_PER_UPDATE // cores},
        "optimizer": {"kind": "adamw", "learning_rate": 1e-3, "warmup_steps": 0},
        "stop": {"steps": steps},
        "validation": {"metric": "loss", "every_steps": steps},
        "hardware": {"device": "cpu", "processes": cores, "threads": 1},
    }
    (folder / "dragoman.yaml").write_text(yaml.safe_dump(settings))
    run([Path(sys.executable).with_name("dragoman"), "train", folder / "dragoman.yaml"], 1, {})
    curves = EventAccumulator(str(folder / "dragoman" / "curves")).Reload()
    points = curves.Scalars("training/pieces_per_second")
    return harmonic_mean([float(point.value) for point in points if point.step > STEPS_PER_REPORT])


def run(command: list[str | Path], threads: int, variables: dict[str, str]) -> str:
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stderr


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--steps", type=int, default=100, choices=range(40, 1001, 20), metavar="N")
    parser.add_argument("--cores", type=int, default=usable_cores())
    options = parser.parse_args()
    steps, cores = options.steps, options.cores
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pieces(PreparedCorpus(options.corpus), folder)
        plain, tuned = (eole_speed(folder, steps, cores, extra) for extra in ({}, ALLOCATOR))
        ours = dragoman_speed(options.corpus, folder, steps, cores)
    speeds = {EOLE: plain, f"{EOLE}, allocator tuned": tuned, "Dragoman": ours}
    harness.print_table(
        [f"Trainer, {cores} cores", "Target pieces/s", "Dragoman's lead"],
        [(name, f"{speed:,.0f}", f"{ours / speed:.2f}x") for name, speed in speeds.items()],
    )


if __name__ == "__main__":
    main()
