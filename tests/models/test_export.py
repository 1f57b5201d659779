from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dragoman_models.checkpoint import WEIGHTS_FILE, Checkpoint
from dragoman_models.engines import Search
from dragoman_models.errors import InvalidInput
from dragoman_models.export import ExportOptions, export
from dragoman_models.hardware import Hardware
from dragoman_models.languages import Direction
from dragoman_models.model import Model
from dragoman_models.store import ModelStore
from tests.training.toy_runs import random_checkpoint, sentences, toy_corpus, write_corpus

TEXT = sentences(6, seed=9)
EXACT = ExportOptions("ctranslate2", "float32")


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "store")


@pytest.fixture
def checkpoint(tmp_path, tmp_path_factory):
    def make(kind, **options):
        folder = tmp_path_factory.mktemp(kind) / "checkpoint"
        return random_checkpoint(folder, toy_corpus(tmp_path_factory), kind, **options).folder

    return make


def served(store, folders, options=None):
    manifest = export(folders, store, "toy", options)
    return Model.load(store.folder(manifest), manifest, Hardware(workers=1))


def prompts(model):
    return [model.prompt(line, Direction("de", "fr")) for line in TEXT["de"]]


def scores(model):
    targets = map(model.target_tokenizer("fr").encode, TEXT["fr"])
    return model.score(list(zip(prompts(model), targets, strict=True)))


@pytest.mark.parametrize("kind", ["transformer", "language"])
def test_float32_scores_match_pytorch(store, checkpoint, kind):
    folders = [checkpoint(kind)]
    expected = scores(served(store, folders, ExportOptions("pytorch")))
    assert scores(served(store, folders, EXACT)) == pytest.approx(expected, abs=1e-3)


def test_both_engines_write_the_same_and_attend_alike(store, checkpoint):
    folders = [checkpoint("transformer")]
    models = served(store, folders, EXACT), served(store, folders, ExportOptions("pytorch"))
    asked = [prompt._replace(prefix=["▁un"]) for prompt in prompts(models[0])]
    lists = [model.engine.generate(asked, Search(2, attention=True), 8) for model in models]
    for (converted,), (original,) in zip(*lists, strict=True):
        assert (converted.pieces, converted.finished) == (original.pieces, original.finished)
        assert converted.log_probability == pytest.approx(original.log_probability, abs=1e-3)
        np.testing.assert_allclose(converted.attention, original.attention, atol=1e-4)


def test_a_sentence_attends_in_a_batch_as_it_does_alone(store, checkpoint):
    model = served(store, [checkpoint("transformer")], EXACT)
    asked = [*prompts(model), model.prompt("", Direction("de", "fr"))]
    asked[2] = asked[2]._replace(prefix=["▁un"])
    search = Search(3, 3, attention=True)
    for prompt, together in zip(asked, model.engine.generate(asked, search, 8), strict=True):
        (alone,) = model.engine.generate([prompt], search, 8)
        for one, other in zip(together, alone, strict=True):
            np.testing.assert_allclose(one.attention, other.attention, atol=1e-4)


@pytest.mark.parametrize(
    ("engine", "precision"),
    [("ctranslate2", name) for name in ("int8", "int8_float16", "float16", "bfloat16")]
    + [("pytorch", "float16"), ("pytorch", "bfloat16")],
)
def test_smaller_types_are_smaller_and_close(store, checkpoint, engine, precision):
    folders = [checkpoint("transformer")]
    exact, small = (
        served(store, folders, ExportOptions(engine, name)) for name in ("float32", precision)
    )
    assert scores(small) == pytest.approx(scores(exact), rel=0.01)
    exact_size, small_size = (
        max(
            path.stat().st_size
            for path in store.folder(model.manifest).glob("engine/**/[mw]*.*[ns]")
        )
        for model in (exact, small)
    )
    assert small_size < 0.55 * exact_size


def test_several_checkpoints_are_one_model_that_threads_can_share(store, checkpoint):
    folders = [checkpoint(kind) for kind in ("transformer", "msc", "rnmt")]
    model = served(store, folders)
    assert (model.manifest.engine, model.manifest.precision) == ("pytorch", "float32")
    # The log of a mean lies above the mean of the logs.
    members = [scores(served(store, [folder], ExportOptions("pytorch"))) for folder in folders]
    assert (np.array(scores(model)) > np.mean(members, axis=0)).all()

    def translate(prompt):
        return model.engine.generate([prompt], Search(2, 2), 6)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translate, prompts(model))) == list(map(translate, prompts(model)))


def test_what_cannot_be_exported_is_refused_and_nothing_is_stored(store, checkpoint, tmp_path):
    plain, msc = checkpoint("transformer"), checkpoint("msc")
    other_corpus = write_corpus(tmp_path / "other", [], size=300)
    stranger = random_checkpoint(tmp_path / "stranger", other_corpus, "transformer").folder
    damaged = checkpoint("transformer")
    (damaged / WEIGHTS_FILE).write_bytes((damaged / WEIGHTS_FILE).read_bytes()[:-9])
    for folders, name, options, complaint in [
        ([msc], "toy", EXACT, "cannot run a network of kind msc"),
        ([plain, plain], "toy", EXACT, "cannot run a per-step ensemble"),
        ([msc], "toy", ExportOptions(precision="int8"), "has no int8"),
        ([plain, stranger], "toy", None, "different vocabularies"),
        ([plain, checkpoint("msc", target="en")], "toy", None, "share no direction"),
        ([plain, checkpoint("language")], "toy", None, "share no direction"),
        ([plain], "../toy", None, "cannot name a model"),
        ([tmp_path], "toy", None, "holds no checkpoint"),
        ([damaged], "toy", None, "damaged"),
    ]:
        with pytest.raises(InvalidInput, match=complaint):
            export(folders, store, name, options)
    assert store.manifests() == []


def test_a_checkpoint_of_a_later_format_is_refused(checkpoint):
    description = checkpoint("transformer") / "checkpoint.json"
    description.write_text(description.read_text().replace('_version": 1', '_version": 2'))
    with pytest.raises(InvalidInput, match="newer Dragoman"):
        Checkpoint(description.parent)
