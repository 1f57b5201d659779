import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dragoman_models.checkpoint import Checkpoint, average_weights
from dragoman_models.engines import Search
from dragoman_models.errors import Conflict, InvalidInput, ModelError
from dragoman_models.export import export
from dragoman_models.hardware import Hardware
from dragoman_models.languages import Direction
from dragoman_models.model import Model
from dragoman_models.store import ModelStore
from dragoman_training.corpus.shards import Shard
from dragoman_training.trainer.data import TrainingData
from dragoman_training.trainer.folder import RunFolder
from dragoman_training.trainer.run import train
from dragoman_training.trainer.task import NetworkTask
from tests.training.toy_runs import (
    SHAPES,
    USUAL_SHARDS,
    sentences,
    toy_config,
    toy_corpus,
    write_corpus,
)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return toy_corpus(tmp_path_factory)


@pytest.fixture(scope="module")
def multilingual(corpus, tmp_path_factory):
    config = toy_config(
        corpus,
        tmp_path_factory.mktemp("multilingual"),
        directions=["de-fr", "de-en"],
        network={"dropout": 0},
        optimizer={"kind": "muon", "learning_rate": 0.02},
        stop={"steps": 300},
        validation={"every_steps": 100, "metric": "bleu", "average": 2},
    )
    return train(config)


def scripted(*losses):
    """A task whose validations come out as they are told to."""
    remaining = iter(losses)

    class Scripted(NetworkTask):
        def validate(self):
            return {"loss": next(remaining)}

    return Scripted


@pytest.mark.parametrize("target", ["fr", "en"])
def test_a_tagged_model_is_learnt_exported_and_aligned(multilingual, tmp_path, target):
    assert multilingual.scores[f"bleu/de-{target}"] > 90
    store = ModelStore(tmp_path)
    manifest = export([multilingual.checkpoint], store, "toy")
    assert (manifest.engine, manifest.precision) == ("ctranslate2", "int8")
    model = Model.load(store.folder(manifest), manifest, Hardware(workers=1))

    text = sentences(20, seed=7)
    prompts = [model.prompt(line, Direction("de", target)) for line in text["de"]]
    best = [n_best[0] for n_best in model.generate(prompts, Search(2, attention=True))]
    assert [model.target_tokenizer(target).decode(one.pieces) for one in best] == text[target]
    looked_at = [one.attention[:, 1:-1].argmax(1)[::-1] for one in best]
    in_place = [word == place for words in looked_at for place, word in enumerate(words)]
    assert sum(in_place) > 0.8 * len(in_place)


def test_a_run_leaves_curves_and_its_best_checkpoints(multilingual):
    folder = multilingual.checkpoint.parent
    curves = EventAccumulator(str(folder / "curves")).Reload()
    assert [point.step for point in curves.Scalars("validation/bleu")] == [100, 200, 300]
    losses = [point.value for point in curves.Scalars("training/loss")]
    assert losses[-1] < losses[0] / 10
    assert len(list((folder / "checkpoints").iterdir())) == 2


def test_fine_tuning_keeps_the_shape_the_tags_and_the_skill(multilingual, corpus, tmp_path):
    config = toy_config(
        corpus,
        tmp_path,
        network=None,
        start_from=multilingual.checkpoint.parent,
        optimizer={"learning_rate": 1e-4},
        validation={"metric": "bleu"},
    )
    result = train(config)
    assert result.scores["bleu"] > 90
    assert Checkpoint(tmp_path).description.targets["fr"].request == ("<2fr>",)


def test_a_continuation_does_not_replay_its_parents_batches(corpus, tmp_path):
    met = []

    class Watched(NetworkTask):
        def loss(self, batch):
            met.append(batch.target.pieces.tolist())
            return super().loss(batch)

    parent = None
    for name in "first", "second", "third":
        config = toy_config(corpus, tmp_path / name, start_from=parent, stop={"steps": 1})
        parent = train(config, make_task=Watched).checkpoint
    assert len({tuple(pieces) for pieces in met}) == 3


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_every_network_learns_in_every_precision(corpus, tmp_path, kind, precision):
    config = toy_config(
        corpus,
        tmp_path,
        network=SHAPES[kind],
        batches={"pieces": 32},
        stop={"steps": 12},
        validation={"every_steps": 4, "average": 1},
        hardware={"precision": precision},
        **({"language": "fr", "directions": []} if kind == "language" else {}),
    )
    first, *_, last = train(config).validations
    assert last.scores["loss"] < first.scores["loss"] - 0.3


def test_patience_stops_the_run_and_the_best_checkpoint_wins(corpus, tmp_path):
    config = toy_config(
        corpus, tmp_path, stop={"patience": 2}, validation={"every_steps": 1, "average": 2}
    )
    result = train(config, make_task=scripted(5, 6, 3, 4, 4.5, 3.5))
    assert (result.steps, result.averaged_steps, result.scores) == (5, [3], {"loss": 3})
    expected = Checkpoint(tmp_path / "checkpoints/3").weights()
    torch.testing.assert_close(Checkpoint(tmp_path).weights(), expected)


def test_the_mean_of_the_best_checkpoints_wins_if_it_is_better(corpus, tmp_path):
    config = toy_config(corpus, tmp_path, validation={"every_steps": 2, "average": 2})
    assert train(config, make_task=scripted(5, 3, 6, 4, 2)).averaged_steps == [4, 8]
    members = [Checkpoint(tmp_path / f"checkpoints/{step}") for step in (4, 8)]
    first, second = (member.weights() for member in members)
    mean = {name: (first[name] + second[name]) / 2 for name in first}
    torch.testing.assert_close(average_weights([first, second]), mean)
    torch.testing.assert_close(Checkpoint(tmp_path).weights(), mean)


def test_epochs_and_minutes_are_limits(corpus, tmp_path):
    result = train(toy_config(corpus, tmp_path / "epochs", stop={"steps": None, "epochs": 1}))
    pieces = corpus.sequences(corpus.shards("train")[0], "fr").lengths.sum() + 600
    assert result.pieces == pytest.approx(pieces, abs=160)
    assert train(toy_config(corpus, tmp_path / "minutes", stop={"minutes": 1e-9})).steps == 1


def test_back_translations_are_tagged_and_teach_one_direction(corpus, tmp_path):
    shard = Shard(name="bt", languages=("de", "fr"), origin="back-translated")
    synthetic = write_corpus(tmp_path / "bt", [(shard, 10)], corpus.codec)
    config = toy_config(
        corpus, tmp_path, corpora=[corpus.folder, synthetic.folder], directions=["de-fr", "fr-de"]
    )
    pieces = corpus.codec.vocabulary.pieces
    assert [
        (stream.task, [pieces[index] for index in stream.source.opening])
        for stream in TrainingData(config, 512, always_tagged=False).streams
    ] == [("de-fr", ["<2fr>"]), ("fr-de", ["<2de>"]), ("de-fr", ["<2fr>", "<BT>"])]


def test_divergence_is_an_error_and_not_a_model(corpus, tmp_path):
    class Diverging(NetworkTask):
        def loss(self, batch):
            loss = super().loss(batch)
            return loss._replace(objective=loss.objective / 0)

    with pytest.raises(ModelError, match="diverged at step 1"):
        train(toy_config(corpus, tmp_path), make_task=Diverging)
    assert not (tmp_path / "model").exists()


def test_unusable_settings_name_their_cause(corpus, multilingual, tmp_path):
    stranger = write_corpus(tmp_path / "stranger", USUAL_SHARDS, size=300).folder
    unvalidated = write_corpus(tmp_path / "unvalidated", USUAL_SHARDS[:1], corpus.codec).folder
    for changes, complaint in [
        ({"corpora": [tmp_path]}, "not a prepared corpus"),
        ({"corpora": [corpus.folder, stranger]}, "different vocabularies"),
        ({"corpora": [unvalidated]}, "no validation set"),
        ({"directions": ["de-hu"]}, "no training text for de-hu"),
        ({"network": SHAPES["language"]}, "needs `language`"),
        ({"start_from": multilingual.checkpoint, "corpora": [stranger]}, "another vocabulary"),
        ({"start_from": multilingual.checkpoint, "network": {"width": 64}}, "another shape"),
    ]:
        with pytest.raises(InvalidInput, match=complaint):
            train(toy_config(corpus, tmp_path / "run", **changes))


def test_a_folder_serves_one_run(corpus, tmp_path):
    train(toy_config(corpus, tmp_path, stop={"steps": 1}))
    with pytest.raises(Conflict, match="differs in optimizer"):
        train(toy_config(corpus, tmp_path, optimizer={"learning_rate": 0.5}))
    with pytest.raises(Conflict, match=r"differs in batches\.per_step"):
        train(toy_config(corpus, tmp_path, batches={"per_step": 2}))
    with RunFolder(tmp_path).locked(), pytest.raises(Conflict, match="Another run"):
        train(toy_config(corpus, tmp_path))
    assert train(toy_config(corpus, tmp_path, stop={"steps": 3})).steps == 3
    (tmp_path / "state.pt").write_bytes(b"half a file")
    with pytest.raises(InvalidInput, match="damaged"):
        train(toy_config(corpus, tmp_path))
    (tmp_path / "state.pt").unlink()
    with pytest.raises(Conflict, match="would be overwritten"):
        train(toy_config(corpus, tmp_path))
