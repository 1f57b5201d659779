"""Target pieces per second of Dragoman's trainer and of eole's.

Both get the same pieces, shape, AdamW, dropout, label smoothing and cores, and updates of about the
same size. The first 20 steps are not counted. eole is installed under .peers/ on first use.
"""

import re
from importlib.metadata import version
from pathlib import Path
from statistics import harmonic_mean

import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dragoman_models.hardware import usable_cores
from dragoman_training.corpus.shards import PreparedCorpus
from loadtest import harness
from loadtest.bench.corpus import captions

EOLE = "eole==0.6.4"
SHAPE = {"encoder_layers": 4, "decoder_layers": 2, "width": 128, "feed_forward": 384, "heads": 4}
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


def eole_settings(folder: Path, steps: int, pieces: int) -> dict[str, object]:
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
            "batch_size": pieces,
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


def eole_speed(corpus: Path, folder: Path, steps: int, pieces: int, threads: int) -> float:
    write_pieces(PreparedCorpus(corpus), folder)
    (folder / "eole.yaml").write_text(yaml.safe_dump(eole_settings(folder, steps, pieces)))
    command = [install_eole(), "train", "--config", folder / "eole.yaml"]
    log = harness.run(command, OMP_NUM_THREADS=threads, CUDA_VISIBLE_DEVICES="").output
    return harmonic_mean([float(rate) for rate in re.findall(r"/ *(\d+) tok/s", log)[1:]])


def dragoman_speed(corpus: Path, folder: Path, steps: int, pieces: int, device: str) -> float:
    processes = usable_cores() if device == "cpu" else 1
    precision = "float32" if device == "cpu" else "auto"  # As eole is set to.
    settings = {
        "corpora": [str(corpus)],
        "output": str(folder / "dragoman"),
        "directions": ["de-fr"],
        "network": SHAPE | {"dropout": 0.1},
        "batches": {"pieces": pieces // processes},
        "optimizer": {"kind": "adamw", "learning_rate": 1e-3, "warmup_steps": 0},
        "stop": {"steps": steps},
        "validation": {"metric": "loss", "every_steps": steps},
        "hardware": {
            "device": device,
            "processes": processes,
            "threads": 1,
            "precision": precision,
        },
    }
    (folder / "dragoman.yaml").write_text(yaml.safe_dump(settings))
    harness.run([*harness.DRAGOMAN, "train", folder / "dragoman.yaml"], OMP_NUM_THREADS=1)
    curves = EventAccumulator(str(folder / "dragoman" / "curves")).Reload()
    points = curves.Scalars("training/pieces_per_second")
    return harmonic_mean([float(point.value) for point in points if point.step > STEPS_PER_REPORT])


def training(bench):
    work = captions(bench).folder, bench.new_folder(), bench.size(60, 40), bench.size(4096, 128)
    speeds = {"Dragoman": dragoman_speed(*work, bench.device)}
    if bench.device == "cpu":
        # On a busy machine, several threads spend minutes waiting for each other.
        speeds[EOLE] = eole_speed(*work, threads=bench.size(usable_cores(), 1))
        bench.judge("Training", EOLE, speeds["Dragoman"] / speeds[EOLE], 2)
    harness.print_table(
        ["4+2 layers of width 128", "Target pieces/s"],
        [(name, f"{speed:,.0f}") for name, speed in speeds.items()],
    )
