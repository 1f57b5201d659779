import json
import shutil

import pytest

from dragoman_models.errors import InvalidInput
from dragoman_models.importers import ImportOptions, import_model
from dragoman_models.offline import translate_lines
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore, default_home
from dragoman_training.corpus.shards import CorpusWriter, Shard
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.run import train
from tests.models import checkpoints
from tests.models.tiny import add_cipher_model
from tests.training.toy_runs import toy_corpus

# What the models have learnt, but paired anew.
ENGLISH, GERMAN = checkpoints.LINES["en"], checkpoints.LINES["de"][1:] + checkpoints.LINES["de"][:1]


@pytest.fixture
def store(monkeypatch):
    checkpoints.import_in_this_process(monkeypatch)
    return ModelStore(default_home())


@pytest.fixture
def settings(tmp_path, tmp_path_factory):
    writer = CorpusWriter(tmp_path / "corpus", toy_corpus(tmp_path_factory).codec)
    for split in "train", "validation":
        shard = Shard(name=split, split=split, languages=("en", "de"))
        writer.add_text(shard, {"en": ENGLISH, "de": GERMAN})
    return {
        "corpora": writer.finish().folder,
        "output": tmp_path / "run",
        "directions": "en-de",
        "pretrained": "base",
        "batches": {"pieces": 128, "sorted_together": 1},
        "optimizer": {"learning_rate": 0.01, "warmup_steps": 2, "schedule": "linear"},
        "stop": {"steps": 120},
        "validation": {"every_steps": 60, "average": 2},
        "hardware": {"device": "cpu", "threads": 1},
    }


def translations(store, name):
    route = Route(source="en", target="de", forward=(name,))
    return translate_lines(RouteStore(store), route, ENGLISH, "fast")


@pytest.mark.parametrize("family", ["opus_mt_tagged", "m2m_100", "t5"])
def test_each_family_learns_and_is_served_as_it_learnt(store, settings, family, tmp_path):
    origin = shutil.copytree(getattr(checkpoints, family)(), tmp_path / "origin")
    # The hub's older checkpoints keep their decoding settings among those of the network.
    config = json.loads((origin / "config.json").read_text()) | {"num_beams": 4, "max_length": 9}
    (origin / "config.json").write_text(json.dumps(config))
    import_model(ImportOptions(str(origin), "base", licence="mit"), store)
    assert translations(store, "base") != GERMAN

    result = train(TrainingConfig(**settings))
    assert result.scores["bleu"] == pytest.approx(100)
    tuned = import_model(ImportOptions(str(result.checkpoint), "tuned"), store)
    assert translations(store, "tuned") == GERMAN
    assert (tuned.licence, tuned.targets) == ("mit", store.get("base").targets)


def test_a_model_without_its_checkpoint_or_the_direction_is_refused(store, settings):
    add_cipher_model(store, "base")
    with pytest.raises(InvalidInput, match="cannot be fine-tuned"):
        train(TrainingConfig(**settings))
    import_model(ImportOptions(str(checkpoints.t5()), "base"), store)
    with pytest.raises(InvalidInput, match="does not translate de-en"):
        train(TrainingConfig(**settings | {"directions": "de-en"}))
