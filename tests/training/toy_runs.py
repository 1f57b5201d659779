"""A task that a tiny network learns in seconds: number words, translated in reverse order."""

import random

import torch

from dragoman_models.architecture import Architecture
from dragoman_models.checkpoint import Checkpoint, CheckpointDescription
from dragoman_models.manifest import TargetTags
from dragoman_models.networks import build_network
from dragoman_training.corpus.shards import Codec, CorpusWriter, PreparedCorpus, Shard
from dragoman_training.corpus.vocabulary import VOCABULARY_FILE, Vocabulary, VocabularySettings
from dragoman_training.trainer.config import TrainingConfig

WORDS = {
    "de": ["eins", "zwei", "drei", "vier", "fünf", "sechs", "sieben", "acht"],
    "fr": ["un", "deux", "trois", "quatre", "cinq", "six", "sept", "huit"],
    "en": ["one", "two", "three", "four", "five", "half", "seven", "eight"],
}
TINY = {"encoder_layers": 1, "decoder_layers": 1, "width": 32, "feed_forward": 64, "heads": 2}
SHAPES = {
    "transformer": TINY | {"encoder_layers": 2, "decoder_layers": 2},
    "msc": TINY | {"kind": "msc", "encoder_layers": 4, "decoder_layers": 2},
    "rnmt": TINY | {"kind": "rnmt", "encoder_layers": 3, "decoder_layers": 3},
    "language": TINY | {"kind": "language", "encoder_layers": 0, "decoder_layers": 2},
}


def sentences(count, seed):
    """By language. German runs the other way from French and English."""
    generator = random.Random(seed)
    rows = [generator.sample(range(8), generator.randint(2, 4)) for _ in range(count)]
    return {
        code: [" ".join(words[n] for n in (row[::-1] if code == "de" else row)) for row in rows]
        for code, words in WORDS.items()
    }


def write_corpus(folder, shards, codec=None, size=400):
    folder.mkdir(parents=True)
    if codec is None:
        lines = [line for text in sentences(100, 0).values() for line in text]
        Vocabulary.learn(lines, WORDS, folder / VOCABULARY_FILE, VocabularySettings(size=size))
    writer = CorpusWriter(folder, codec or Codec(folder))
    for seed, (shard, count) in enumerate(shards):
        writer.add_text(shard, sentences(count, seed))
    return writer.finish()


USUAL_SHARDS = [
    (Shard(name="train", languages=("de", "fr", "en")), 600),
    (Shard(name="val", split="validation", languages=("de", "fr", "en")), 24),
]


def toy_corpus(tmp_path_factory):
    """Written once for the whole session."""
    folder = tmp_path_factory.getbasetemp() / "number-words"
    return PreparedCorpus(folder) if folder.exists() else write_corpus(folder, USUAL_SHARDS)


def toy_config(corpus, output, **changes):
    """A dictionary among the changes is merged into its section."""
    settings = {
        "corpora": [corpus.folder],
        "output": output,
        "directions": ["de-fr"],
        "network": TINY,
        "batches": {"pieces": 128, "sorted_together": 4},
        "optimizer": {"learning_rate": 0.01, "warmup_steps": 4, "schedule": "linear"},
        "stop": {"steps": 8},
        "validation": {"every_steps": 1000, "metric": "loss"},
        "hardware": {"device": "cpu", "threads": 1},
    }
    for name, value in changes.items():
        settings[name] = settings[name] | value if isinstance(value, dict) else value
    return TrainingConfig.model_validate(settings)


def random_network(kind, vocabulary_size, seed=0):
    """With the norms disturbed too, so that no two weights can be swapped unnoticed."""
    torch.manual_seed(seed)
    network = build_network(Architecture(**SHAPES[kind]), vocabulary_size)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.normal_(std=0.5 if parameter.ndim == 1 else parameter.shape[1] ** -0.5)
    return network.eval()


def random_checkpoint(folder, corpus, kind, seed=0, target="fr"):
    network = random_network(kind, len(corpus.codec.vocabulary), seed)
    description = CheckpointDescription(
        architecture=network.architecture,
        tokenizer=corpus.codec.files,
        sources=() if kind == "language" else ("de",),
        targets={target: TargetTags()},
    )
    return Checkpoint.write(folder, description, network.state_dict(), corpus.folder)
