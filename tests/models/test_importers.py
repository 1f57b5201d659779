import json
import multiprocessing
import os
import pickle
import shutil
import zipfile
from functools import cache

import ctranslate2
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from dragoman_models.engines import Search
from dragoman_models.errors import DragomanError, InvalidInput, ModelError, NotFound, TooLarge
from dragoman_models.hardware import Hardware
from dragoman_models.importers import ImportOptions, argos, checkpoint, import_model
from dragoman_models.importers.child import run_in_child
from dragoman_models.importers.engine_files import EngineFiles
from dragoman_models.importers.reports import Notice, Unusable, ignore
from dragoman_models.languages import Direction
from dragoman_models.model import Model
from dragoman_models.store import ModelStore
from tests.models import checkpoints
from tests.models.checkpoints import LINES

EN_DE, EN_FR = Direction("en", "de"), Direction("en", "fr")

# How transformers' documentation asks each family: (text before, source language, forced tag).
ASKING = {
    "opus_mt": {"de": ("", None, None)},
    "opus_mt_tagged": {"de": (">>deu<< ", None, None), "fr": (">>fra<< ", None, None)},
    "m2m_100": {"de": ("", "en", "__de__"), "fr": ("", "en", "__fr__")},
    "nllb": {"de": ("", "eng_Latn", "deu_Latn"), "fr": ("", "eng_Latn", "fra_Latn")},
    "madlad": {"de": ("<2de> ", None, None), "fr": ("<2fr> ", None, None)},
    "t5": {"de": ("translate English to German: ", None, None)},
    "flan_t5": {"fr": ("translate English to French: ", None, None)},
}
TAGS = ["</s>", "<s>", "<pad>", "<2fr>", ">>fra<<", "__de__", "deu_Latn", "<extra_id_0>"]
TAGS += ["<|endoftext|>", "<mask>"]


@pytest.fixture(autouse=True)
def _in_this_process(monkeypatch):
    checkpoints.import_in_this_process(monkeypatch)


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "store")


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    """A family's checkpoint, imported in float32 and loaded."""
    store = ModelStore(tmp_path_factory.mktemp("store"))

    @cache
    def by_family(family):
        folder = getattr(checkpoints, family)()
        model = load(folder, store, precision="float32", languages=("en",))
        model.folder = store.folder(model.manifest)
        return model

    return by_family


def load(origin, store, **options):
    manifest = import_model(ImportOptions(str(origin), **options), store)
    return Model.load(store.folder(manifest), manifest, Hardware(workers=1))


def translate(model, lines, direction):
    results = model.generate([model.prompt(line, direction) for line in lines], Search())
    return [model.target_tokenizer(direction.target).decode(best.pieces) for (best,) in results]


def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def edit_json(file, **changes):
    file.write_text(json.dumps({**json.loads(file.read_text()), **changes}))


def edit_weights(folder, edit):
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    edit(weights)
    safetensors.torch.save_file(weights, folder / "edited")
    (folder / "edited").replace(folder / "model.safetensors")


def assert_empty(store):
    assert store.manifests() == []
    assert list((store.home / "staging").iterdir()) == []


def assert_text_stays_text(tokenizer):
    wide = [tag.translate({c: c + 0xFEE0 for c in range(33, 127)}) for tag in TAGS]
    for tag in TAGS + wide:
        for text in tag, f"{tag} The house", f"The {tag} house", f"house{tag}house":
            assert not set(tokenizer.encode(text)) & set(TAGS), text


@pytest.mark.parametrize("family", ASKING)
def test_translations_are_those_of_transformers(family, imported):
    folder = getattr(checkpoints, family)()
    tokenizer = checkpoints.load_tokenizer(folder)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    lines = [*LINES["en"], "The train is small, but we waited."]
    for target, (request, source, forced) in ASKING[family].items():
        if source:
            tokenizer.src_lang = source
        output = network.generate(
            **tokenizer([request + line for line in lines], padding=True, return_tensors="pt"),
            forced_bos_token_id=forced and tokenizer.convert_tokens_to_ids(forced),
            max_new_tokens=60,
        )
        expected = tokenizer.batch_decode(output[:, 1 + bool(forced) :], skip_special_tokens=True)
        assert expected[:3] == LINES[target]
        assert translate(imported(family), lines, Direction("en", target)) == expected


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_language_models_score_as_in_transformers(family, imported):
    folder, model, text = getattr(checkpoints, family)(), imported(family), "A house came, café."
    indices = torch.tensor([[0, *checkpoints.load_tokenizer(folder).encode(text), 0]])
    loss = transformers.AutoModelForCausalLM.from_pretrained(folder)(indices, labels=indices).loss
    pair = model.prompt("", Direction("de", "en")), model.target_tokenizer("en").encode(text)
    assert model.score([pair]) == [pytest.approx(-loss.item() * (indices.numel() - 1), abs=0.01)]


@pytest.mark.parametrize("family", [*ASKING, "gpt2", "llama"])
def test_text_never_becomes_a_tag(family, imported):
    assert_text_stays_text(imported(family).source_tokenizer("en"))


@pytest.mark.parametrize("family", ["t5", "nllb", "madlad"])
def test_a_checkpoint_may_have_only_tokenizer_json(family, store, tmp_path):
    folder = copy(getattr(checkpoints, family)(), tmp_path)
    checkpoints.load_tokenizer(folder).save_pretrained(folder)
    for file in folder.glob("*.model"):
        file.unlink()
    model = load(folder, store, precision="float32")
    assert translate(model, LINES["en"], EN_FR) == LINES["fr"]
    assert_text_stays_text(model.source_tokenizer("en"))


@pytest.mark.parametrize("family", ["t5", "opus_mt"])
def test_attention_is_the_mean_of_all_heads_of_the_aligning_layer(family, imported):
    folder, model = getattr(checkpoints, family)(), imported(family)
    prompt = model.prompt(LINES["en"][1], EN_DE)
    ((best,),) = model.generate([prompt], Search(attention=True))
    indices = checkpoints.load_tokenizer(folder).convert_tokens_to_ids
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        folder, attn_implementation="eager"
    )
    layers = network(
        torch.tensor([indices(list(prompt.source))]),
        labels=torch.tensor([indices(list(best.pieces))]),
        output_attentions=True,
    ).cross_attentions
    expected = layers[checkpoint.alignment_layer(len(layers))][0].mean(0)
    np.testing.assert_allclose(best.attention, expected.detach(), atol=1e-3)


def test_manifests_use_our_language_codes(imported):
    def manifest(family):
        return imported(family).manifest

    assert manifest("opus_mt").directions == [EN_DE]
    assert manifest("opus_mt_tagged").targets["sr"].request == (">>srp_Cyrl<<",)
    assert manifest("opus_mt_tagged").targets["sr-Latn"].request == (">>srp_Latn<<",)
    assert manifest("nllb").targets["sr"].prefix == ("srp_Cyrl",)
    assert manifest("nllb").targets["ar"].prefix == ("arb_Arab",)
    assert manifest("m2m_100").sources["sr-Latn"] == ("__sr__",)
    assert set(manifest("madlad").targets) == {"de", "en", "fr", "zh-Hant"}
    assert manifest("madlad").targets["fr"].request[-1] == "<2fr>"
    assert not manifest("t5").translates(EN_DE.reversed)
    assert manifest("flan_t5").translates(EN_DE.reversed)
    unsafe = [family for family in ASKING if not manifest(family).float16_safe]
    assert unsafe == ["madlad", "t5", "flan_t5"]


def test_the_default_is_int8_except_for_language_models(store):
    translator = load(checkpoints.opus_mt(), store)
    assert (translator.manifest.precision, translator.manifest.licence) == ("int8", "cc-by-4.0")
    assert translate(translator, LINES["en"], EN_DE) == LINES["de"]
    language_model = load(checkpoints.gpt2(), store).manifest
    assert (language_model.precision, list(language_model.targets)) == ("float32", ["en"])


def test_a_non_commercial_licence_is_pointed_out(store):
    events = []
    import_model(ImportOptions(str(checkpoints.nllb())), store, events.append)
    assert Notice("Stored nllb@1 (licence: cc-by-nc-4.0).") in events
    assert Notice("The licence of nllb forbids commercial use.") in events


class TestCheck:
    @pytest.mark.parametrize("precision", ["float32", "int8"])
    def test_catches_a_conversion_that_scores_differently(self, precision, store, tmp_path):
        folder = copy(checkpoints.opus_mt(), tmp_path)
        edit_json(folder / "config.json", decoder_start_token_id=5)  # The converter ignores it.
        with pytest.raises(Unusable, match="a piece off the original's"):
            load(folder, store, precision=precision)
        assert_empty(store)

    def test_catches_a_language_model_that_scores_differently(self, store, tmp_path):
        folder = copy(checkpoints.gpt2(), tmp_path)
        edit_json(folder / "config.json", scale_attn_weights=False)
        with pytest.raises(Unusable, match="a piece off the original's"):
            load(folder, store)

    def test_catches_tags_in_another_place(self, store, tmp_path):
        folder = copy(checkpoints.nllb(), tmp_path)
        edit_json(folder / "tokenizer_config.json", legacy_behaviour=True)
        with pytest.raises(Unusable, match=r"tokenizes .* differently"):
            load(folder, store)

    def test_catches_missing_weights(self, store, tmp_path):
        folder = copy(checkpoints.opus_mt(), tmp_path)
        edit_weights(folder, lambda weights: weights.pop("model.encoder.layers.0.fc1.weight"))
        with pytest.raises(Unusable, match="lacks 1 weights"):
            load(folder, store)

    def test_catches_a_faithful_conversion_of_a_model_that_never_stops(self, store, tmp_path):
        folder = copy(checkpoints.opus_mt(), tmp_path)
        edit_weights(folder, lambda weights: weights["final_logits_bias"][0, 0].fill_(-99))
        with pytest.raises(Unusable, match="completes no translation"):
            load(folder, store, precision="float32")

    def test_catches_a_direction_that_the_model_lacks(self, store):
        with pytest.raises(Unusable, match="does not translate de-en"):
            load(checkpoints.opus_mt(), store, directions=(EN_DE.reversed,))


@pytest.fixture
def ready(imported, tmp_path):
    """A family's engine, with its tokenizer files beside it."""

    def folder(family):
        stored = imported(family).folder
        engine = shutil.copytree(stored / "engine", tmp_path / "ready")
        for file in *stored.glob("*.spm"), *stored.glob("*.model"), *stored.glob("tokenizer.json"):
            shutil.copy(file, engine)
        return engine

    return folder


class TestReadyEngine:
    @pytest.mark.parametrize("family", ["opus_mt_tagged", "m2m_100", "nllb", "madlad", "t5"])
    def test_is_recognised_by_its_vocabulary(self, family, ready, imported, store):
        model = load(ready(family), store, directions=(EN_FR,), precision="float32")
        assert model.prompt("A dog.", EN_FR) == imported(family).prompt("A dog.", EN_FR)
        assert translate(model, LINES["en"], EN_FR) == LINES["fr"]

    def test_may_be_a_language_model(self, ready, store):
        folder = ready("gpt2")
        with pytest.raises(InvalidInput, match="--languages en"):
            load(folder, store)
        assert load(folder, store, languages=("en",)).manifest.kind == "language"

    def test_without_tags_needs_its_languages(self, ready, store):
        folder = ready("opus_mt")
        with pytest.raises(InvalidInput, match="--pairs de-fr"):
            load(folder, store)
        with pytest.raises(InvalidInput, match="only one language"):
            load(folder, store, directions=(EN_DE, EN_FR))

    def test_gets_no_second_end_mark(self, ready, store):
        folder = ready("opus_mt")
        edit_json(folder / "config.json", add_source_eos=True)
        model = load(folder, store, directions=(EN_DE,))
        assert model.manifest.source_end == ()
        assert translate(model, LINES["en"], EN_DE) == LINES["de"]

    def test_with_another_models_tokenizer_fails_its_check(self, ready, imported, store):
        folder = ready("opus_mt")
        (folder / "source.spm").unlink()
        shutil.copy(imported("gpt2").folder / "tokenizer.json", folder)
        with pytest.raises(Unusable, match="pieces that its vocabulary lacks"):
            load(folder, store, directions=(EN_DE,))

    def test_that_is_cut_short_is_refused(self, ready, store):
        folder = ready("opus_mt")
        os.truncate(folder / "model.bin", 5000)
        with pytest.raises(ModelError, match="does not load"):
            load(folder, store, directions=(EN_DE,))
        assert_empty(store)


class TestArgos:
    @pytest.fixture
    def package(self, imported, tmp_path):
        """With a target prefix, and with the text vocabulary of early packages."""
        stored, folder = imported("m2m_100").folder, tmp_path / "translate-en_fr"
        engine = shutil.copytree(stored / "engine", folder / "model")
        vocabulary = EngineFiles(engine).vocabulary("source")
        (engine / "shared_vocabulary.json").unlink()
        (engine / "shared_vocabulary.txt").write_text("\n".join(vocabulary) + "\n", "utf-8")
        edit_json(engine / "config.json", add_source_eos=True)
        shutil.copy(stored / "sentencepiece.bpe.model", folder / "sentencepiece.model")
        metadata = {"from_code": "en", "to_code": "fr", "target_prefix": "__fr__"}
        (folder / "metadata.json").write_text(json.dumps(metadata))
        return folder

    def zipped(self, package):
        archive = package.with_suffix(".argosmodel")
        with zipfile.ZipFile(archive, "w") as file:
            for path in package.rglob("*"):
                file.write(path, path.relative_to(package.parent))
        return archive

    def test_translates_as_its_engine_does_in_argos(self, package, store):
        model = load(self.zipped(package), store, precision="float32")
        assert (model.manifest.name, model.manifest.directions) == ("translate-en_fr", [EN_FR])
        tokenizer = model.source_tokenizer("en")
        results = ctranslate2.Translator(str(package / "model")).translate_batch(
            [tokenizer.encode(line) for line in LINES["en"]], 3 * [["__fr__"]], beam_size=1
        )
        expected = [tokenizer.decode(result.hypotheses[0][1:]) for result in results]
        assert translate(model, LINES["en"], EN_FR) == expected
        assert_text_stays_text(tokenizer)

    def test_may_be_unpacked_and_use_moses_bpe(self, package, store):
        (package / "sentencepiece.model").unlink()
        (package / "bpe.model").write_text("#version: 0.2\nT h\n")
        vocabulary = EngineFiles(package / "model").vocabulary("source")
        respelt = [f"{x}@@" if len(x) == 1 and x.isalpha() else x for x in vocabulary]
        respelt[-8:] = "destnh" + ",."  # In place of M2M-100's fillers.
        (package / "model/shared_vocabulary.txt").write_text("\n".join(respelt) + "\n", "utf-8")
        tokenizer = load(package, store).source_tokenizer("en")
        assert tokenizer.encode("The.") == ["Th@@", "e", "."]
        assert_text_stays_text(tokenizer)

    def test_with_a_misspelt_prefix_fails_its_check(self, package, store):
        edit_json(package / "metadata.json", target_prefix="__french__")
        with pytest.raises(Unusable, match="lacks the tag __french__"):
            load(package, store)

    def test_with_damaged_metadata_names_the_file(self, package, store):
        (package / "metadata.json").write_text("")
        with pytest.raises(InvalidInput, match=r"metadata\.json is not JSON"):
            load(package, store)

    def test_cannot_write_outside_its_folder(self, package, store, tmp_path):
        archive = self.zipped(package)
        with zipfile.ZipFile(archive, "a") as file:
            for name in "../model/escaped", "../../../../escaped", str(tmp_path / "escaped"):
                file.writestr(zipfile.ZipInfo(name), "out")
        load(archive, store)
        assert list(tmp_path.rglob("escaped")) == []

    def test_past_the_size_limit_is_refused(self, package, store, monkeypatch):
        monkeypatch.setattr(argos, "MAX_UNPACKED_BYTES", 1000)
        with pytest.raises(TooLarge):
            load(self.zipped(package), store)


class TestUntrustedCheckpoint:
    @pytest.fixture
    def pickled(self, tmp_path):
        folder = copy(checkpoints.opus_mt(), tmp_path)
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        torch.save(weights, folder / "pytorch_model.bin")
        (folder / "model.safetensors").unlink()
        return folder

    def test_pickled_tensors_are_read(self, pickled, store):
        assert translate(load(pickled, store), LINES["en"], EN_DE) == LINES["de"]

    def test_pickled_code_is_not_run(self, pickled, store, tmp_path):
        class MakesAFolder:
            def __reduce__(self):
                return os.mkdir, (str(tmp_path / "ran"),)

        (pickled / "pytorch_model.bin").write_bytes(pickle.dumps(MakesAFolder(), protocol=2))
        with pytest.raises(ModelError, match="cannot be imported"):
            load(pickled, store)
        assert not (tmp_path / "ran").exists()

    def test_its_own_code_is_not_run(self, store, tmp_path):
        folder = copy(checkpoints.gpt2(), tmp_path)
        (folder / "own.py").write_text(f"import os\nos.mkdir({str(tmp_path / 'ran')!r})")
        edit_json(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
        with pytest.raises(ModelError, match="custom code"):
            load(folder, store)
        assert not (tmp_path / "ran").exists()


def test_what_is_no_model_is_named_as_such(store, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a model")
    with pytest.raises(InvalidInput, match="not an Argos package"):
        load(tmp_path / "notes.txt", store)
    with pytest.raises(InvalidInput, match="holds no model"):
        load(tmp_path, store)
    with pytest.raises(NotFound, match="does not exist"):
        load(tmp_path / "absent", store)
    with pytest.raises(InvalidInput, match="cannot name a model"):
        load(checkpoints.opus_mt(), store, name="../up")
    assert_empty(store)


def test_separate_vocabularies_are_refused(store, tmp_path):
    folder = copy(checkpoints.opus_mt(), tmp_path)
    edit_json(folder / "tokenizer_config.json", separate_vocabs=True)
    with pytest.raises(DragomanError, match="separate vocabularies"):
        load(folder, store)


def test_a_child_that_is_killed_is_an_error(tmp_path):
    def kill(event):
        for child in multiprocessing.active_children():
            child.kill()

    (tmp_path / "staged").mkdir()
    with pytest.raises(ModelError, match="exit code -9"):
        run_in_child(ImportOptions(str(checkpoints.t5())), tmp_path / "staged", kill)


def test_a_childs_error_reaches_the_parent(tmp_path):
    (tmp_path / "staged").mkdir()
    options = ImportOptions(str(tmp_path), name="")
    with pytest.raises(InvalidInput, match="cannot name a model"):
        run_in_child(options, tmp_path / "staged", ignore)
