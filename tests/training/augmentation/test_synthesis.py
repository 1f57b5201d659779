import os
import subprocess
import sys

import pytest

from dragoman_models.engines import Search
from dragoman_models.errors import Conflict, InvalidInput
from dragoman_models.store import ModelStore, default_home
from dragoman_training.augmentation import synthesis
from dragoman_training.augmentation.settings import BackTranslationSettings, DistillationSettings
from dragoman_training.augmentation.synthesis import synthesize
from dragoman_training.augmentation.teachers import Desk, Teacher
from dragoman_training.corpus.merging import MergeSettings, merge
from dragoman_training.corpus.shards import CorpusWriter, PreparedCorpus, Shard
from dragoman_training.trainer.data import TrainingData
from dragoman_training.trainer.run import train
from tests.models.tiny import add_cipher_model, cipher
from tests.training.commands import dragoman
from tests.training.corpus.texts import stored_rows
from tests.training.toy_runs import random_checkpoint, sentences, toy_config, toy_corpus

FRENCH = list(dict.fromkeys(sentences(40, 7)["fr"]))
PAIRS = sentences(10, 8)


@pytest.fixture
def store():
    store = ModelStore(default_home())
    add_cipher_model(store)
    return store


@pytest.fixture
def corpus(tmp_path, tmp_path_factory):
    """Its vocabulary spells the cipher letter by letter, like a language that it has not seen."""
    writer = CorpusWriter(tmp_path / "corpus", toy_corpus(tmp_path_factory).codec)
    writer.add_text(Shard(name="mono", languages=("fr",)), {"fr": FRENCH})
    writer.add_text(Shard(name="pairs", languages=("de", "fr")), PAIRS)
    writer.add_text(Shard(name="val", split="validation", languages=("fr",)), {"fr": ["un deux"]})
    return writer.finish()


def back(corpus, **changes):
    settings = {"corpora": corpus.folder, "models": "cipher", "directions": "de-fr"}
    return BackTranslationSettings(**settings | changes)


def test_back_translations_teach_one_way_and_are_tagged(corpus, store, tmp_path, tmp_path_factory):
    dragoman(
        *("corpus", "back-translate", corpus.folder, "--model", "cipher", "-d", "de-fr"),
        *("-o", tmp_path / "out"),
    )
    made = PreparedCorpus(tmp_path / "out")
    assert stored_rows(made) == [(cipher(line), line) for line in FRENCH]
    assert [path.name for path in made.folder.glob(".*")] == []

    held_out = toy_corpus(tmp_path_factory).folder
    for tagged in True, False:
        batches = {"tag_back_translations": tagged}
        config = toy_config(made, tmp_path, corpora=[made.folder, held_out], batches=batches)
        (stream,) = [s for s in TrainingData(config, 512).streams if not s.is_real]
        assert stream.task == "de-fr"
        assert (made.codec.vocabulary.index("<BT>") in stream.source.opening) == tagged


@pytest.mark.parametrize("spoil", [lambda line: line * 4, lambda line: line[0]])
def test_a_teacher_that_runs_on_or_gives_up_is_not_learnt_from(
    corpus, store, tmp_path, monkeypatch, spoil
):
    monkeypatch.setattr(Desk, "translate", lambda _, asked: [[spoil(s)] for s in asked.lines])
    with pytest.raises(InvalidInput, match="No translation was kept"):
        synthesize(back(corpus), store, tmp_path / "out")


def test_each_teacher_translates_sources_and_held_out_text(corpus, store, tmp_path):
    add_cipher_model(store, "shouting", spell=str.upper)
    settings = {"corpora": corpus.folder, "models": ["cipher", "shouting"], "directions": "fr-de"}
    made = synthesize(DistillationSettings(**settings), store, tmp_path / "out")
    sources = [*FRENCH, *PAIRS["fr"]]
    expected = [(line, spell(line)) for spell in (cipher, str.upper) for line in sources]
    assert stored_rows(made) == expected
    assert {shard.origin for shard in made.description.shards} == {"distilled"}
    assert list(made.held_out().values()) == [{"fr": ["un deux"], "de": [cipher("un deux")]}]

    strict = DistillationSettings(**settings, min_bleu=30)
    made = synthesize(strict, store, tmp_path / "strict")
    kept = [(line, spell(line)) for spell in (cipher, str.upper) for line in FRENCH]
    assert stored_rows(made) == kept
    assert made.outcome == f"{len(kept)} distilled pairs from {len(expected)} lines"


def test_merging_keeps_the_text_under_a_vocabulary_that_fits(corpus, store, tmp_path):
    made = synthesize(back(corpus), store, tmp_path / "out")
    settings = MergeSettings(corpora=(corpus.folder, made.folder), vocabulary={"size": 500})
    merged = merge(settings, tmp_path / "merged")
    assert stored_rows(merged) == stored_rows(corpus) + stored_rows(made)
    assert list(merged.held_out().values()) == list(corpus.held_out().values())
    assert len(merged.codec.encode([cipher("un deux")], "de")[0]) == 2


def test_lines_are_drawn_by_the_seed(corpus, store, tmp_path):
    drawn = [
        stored_rows(synthesize(back(corpus, lines=5, seed=seed), store, tmp_path / str(number)))
        for number, seed in enumerate([1, 1, 2])
    ]
    assert len(drawn[0]) == 5
    assert drawn[0] == drawn[1] != drawn[2]


def test_a_killed_run_translates_only_the_rest(corpus, store, tmp_path, monkeypatch):
    monkeypatch.setattr(synthesis, "PART_LINES", 4)

    def die(done, total, activity):
        if done >= 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        synthesize(back(corpus), store, tmp_path / "out", die)
    with pytest.raises(InvalidInput, match="is unfinished"):
        PreparedCorpus(tmp_path / "out")

    asked, translate = [], Desk.translate
    monkeypatch.setattr(Desk, "translate", lambda s, r: asked.extend(r.lines) or translate(s, r))
    made = synthesize(back(corpus), store, tmp_path / "out")
    assert sorted(asked) == sorted(FRENCH[12:])
    assert stored_rows(made) == [(cipher(line), line) for line in FRENCH]
    with pytest.raises(Conflict, match="not empty"):
        synthesize(back(corpus), store, tmp_path / "out")


@pytest.mark.parametrize(
    ("kind", "entropy", "engine"),
    [
        ("transformer", None, "ctranslate2"),
        ("transformer", 0, "ctranslate2"),
        ("transformer", 2.5, "pytorch"),
        ("msc", None, "pytorch"),
    ],
)
def test_a_checkpoint_runs_on_the_fastest_engine_that_can(corpus, tmp_path, kind, entropy, engine):
    folder = random_checkpoint(tmp_path / "checkpoint", corpus, kind).folder
    search = Search(sample_above_entropy=entropy)
    teacher = Teacher.find(str(folder), search, None, ModelStore(tmp_path / "scratch"))
    assert teacher.manifest.engine == engine


def test_the_entropy_sets_how_much_is_sampled(corpus, store, tmp_path, tmp_path_factory):
    changes = {"directions": ["fr-de"], "stop": {"steps": 60}}
    train(toy_config(toy_corpus(tmp_path_factory), tmp_path / "run", **changes))

    def variety(name, **changes):
        settings = back(corpus, models=str(tmp_path / "run"), samples=4, **changes)
        return len(stored_rows(synthesize(settings, store, tmp_path / name))) / len(FRENCH)

    assert variety("sure", method="controllable", entropy=100) <= 1
    assert variety("unsure", method="controllable", entropy=0.01) > 2
    assert variety("plain", method="sampling") > 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"directions": "fr-de"}, "translates de-fr, and text in de"),
        ({"directions": "hu-fr"}, "translates fr-hu"),
        ({"method": "controllable"}, "Name its checkpoint"),
        ({"models": ["cipher", "hungarian"]}, "hungarian translates none"),
        ({"models": "no/such"}, "holds no checkpoint"),
    ],
)
def test_what_cannot_be_done_is_refused_at_once(corpus, store, tmp_path, changes, message):
    add_cipher_model(store, "hungarian", languages=("hu", "en"))
    with pytest.raises(InvalidInput, match=message):
        synthesize(back(corpus, **changes), store, tmp_path / "out")
    assert not (tmp_path / "out").exists()


# Ray's dashboard process asks the cloud providers' metadata services where it runs, even with
# usage statistics off. A cluster works without it.
RAY_HEAD = """
import sys
import ray
from ray._private.node import Node
Node.start_api_server = lambda *arguments, **options: None
started = ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=1e8)
print(started.address_info["address"], flush=True)
sys.stdin.read()
"""
ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


def test_a_ray_cluster_makes_the_same_pairs(corpus, store, tmp_path):
    add_cipher_model(store, "same", spell=str)
    environment = os.environ | ON_LOOPBACK | {"RAY_AUTH_MODE": "disabled"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", RAY_HEAD], env=environment, **pipes) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        command = [sys.executable, "-m", "dragoman", "corpus", "distil", corpus.folder]
        command += ["--model", "cipher", "--model", "same", "-d", "fr-de", "--ray", address]
        subprocess.run([*command, "-o", tmp_path / "ray"], env=environment, check=True)

    settings = DistillationSettings(
        corpora=corpus.folder, models=["cipher", "same"], directions="fr-de"
    )
    locally = stored_rows(synthesize(settings, store, tmp_path / "local"))
    assert len(locally) >= len(FRENCH)
    assert stored_rows(PreparedCorpus(tmp_path / "ray")) == locally
