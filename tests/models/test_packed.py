import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache
from itertools import product
from types import SimpleNamespace

import ctranslate2
import numpy as np
import pytest
import torch
from transformers.models.t5.modeling_t5 import T5Attention

from dragoman_models.engines import Prompt, Search, packed
from dragoman_models.engines.ctranslate2 import LanguageEngine, TranslationEngine
from dragoman_models.engines.packed.engine import PackedEngine
from dragoman_models.engines.packed.graph import Graph
from dragoman_models.engines.packed.network import Network, _relative_biases
from dragoman_models.engines.packed.weights import Weights
from dragoman_models.errors import InvalidInput, ModelError
from dragoman_models.hardware import Hardware
from dragoman_models.importers import ImportOptions, import_model
from dragoman_models.importers.engine_files import EngineFiles
from dragoman_models.languages import Direction
from dragoman_models.model import Model
from dragoman_models.networks.ctranslate2_spec import save_for_ctranslate2
from dragoman_models.shortlisting import HELD_OUT_LINES, ShortlistText, add_shortlist
from dragoman_models.shortlists import find_shortlist
from dragoman_models.store import ModelStore
from tests.models import checkpoints
from tests.models.checkpoints import LINES
from tests.training.toy_runs import random_network

EN_DE, HARDWARE = Direction("en", "de"), Hardware(workers=1)
PIECES = ["<unk>", "<s>", "</s>", *"abcdefghi"]
PROMPTS = [Prompt(list("abca")), Prompt(list("ihgfedcba"), ["c", "d"]), Prompt(["e", "?"])]


@pytest.fixture(autouse=True)
def _pack_small_models(monkeypatch):
    monkeypatch.setattr(packed, "SMALLEST_DECODER", 0)
    checkpoints.import_in_this_process(monkeypatch)


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    store = ModelStore(tmp_path_factory.mktemp("store"))

    @cache
    def by_family(family):
        options = ImportOptions(str(getattr(checkpoints, family)()), languages=("en",))
        manifest = import_model(options, store)
        return SimpleNamespace(store=store, manifest=manifest, folder=store.folder(manifest))

    return by_family


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    """The folder of one of our own Transformers, whose beams are wide and often change places."""
    folder = tmp_path_factory.mktemp("engine")
    save_for_ctranslate2(random_network("transformer", len(PIECES)), PIECES, "int8", folder)
    return folder


@pytest.fixture
def _in_float32(monkeypatch):
    """Without the rounding of activations, any difference from CTranslate2 is a fault."""

    def linear(graph, name, rows, rectified=False):
        read = graph.weights.floats
        matrix = read(f"{name}/weight").T / read(f"{name}/weight_scale")
        product = graph("MatMul", graph("Relu", rows) if rectified else rows, matrix)
        has_bias = f"{name}/bias" in graph.weights
        return graph("Add", product, read(f"{name}/bias")) if has_bias else product

    monkeypatch.setattr(Graph, "linear", lambda *given, only=None, **more: linear(*given, **more))


def pack(folder, listed=PIECES):
    return PackedEngine(Weights(folder), lambda pieces, _: np.isin(pieces, listed), lambda: None)


def unrounded(folder):
    return TranslationEngine(ctranslate2.Translator(str(folder), compute_type="float32"), "</s>")


@pytest.mark.usefixtures("_in_float32")
@pytest.mark.parametrize("family", ["opus_mt", "m2m_100", "t5", "flan_t5"])
def test_each_family_gives_what_ctranslate2_gives(imported, family):
    stored = imported(family)
    model = Model.load(stored.folder, stored.manifest, HARDWARE)
    assert isinstance(model.engine, PackedEngine)
    original = unrounded(stored.folder / "engine")
    prompts = [model.prompt(line, EN_DE) for line in LINES["en"]]
    search = Search(attention=True)
    lists = model.generate(prompts, search), original.generate(prompts, search, 64)
    for (ours,), (theirs,) in zip(*lists, strict=True):
        assert (ours.pieces, ours.finished) == (theirs.pieces, True)
        np.testing.assert_allclose(ours.attention, theirs.attention, atol=0.002)
    wrong = [model.target_tokenizer("de").encode(line) for line in LINES["de"][::-1]]
    assert model.engine.score(prompts, wrong) == pytest.approx(
        original.score(prompts, wrong), abs=0.002
    )


def test_a_language_model_scores_as_in_ctranslate2(imported):
    stored = imported("gpt2")
    ours, theirs = (
        Model.load(stored.folder, stored.manifest, replace(HARDWARE, packing=packing))
        for packing in (True, False)
    )
    assert isinstance(ours.engine, PackedEngine)
    texts = [*LINES["en"], "The house is", "The house waited.", ""]
    pairs = [(Prompt(()), ours.target_tokenizer("en").encode(text)) for text in texts]
    assert ours.score(pairs) == pytest.approx(theirs.score(pairs), abs=1e-3)


def test_rotary_positions_are_left_to_ctranslate2(imported):
    stored = imported("llama")
    assert isinstance(Model.load(stored.folder, stored.manifest, HARDWARE).engine, LanguageEngine)


@pytest.mark.parametrize("stack", ["encoder", "decoder"])
def test_far_positions_fall_into_the_buckets_of_t5(imported, stack):
    weights = Weights(imported("t5").folder / "engine")
    distances = torch.arange(-128, 129 if stack == "encoder" else 1)
    buckets = T5Attention._relative_position_bucket(distances, bidirectional=stack == "encoder")
    table = weights.floats(f"{stack}/layer_0/self_attention/relative_attention_bias")
    assert (_relative_biases(weights, stack).T[: len(distances)] == table[buckets]).all()


def test_rounding_stays_within_a_few_levels(imported):
    weights, name = Weights(imported("opus_mt").folder / "engine"), "decoder/layer_0/ffn/linear_0"
    scales = np.float32([[0], [1e-3], [1], [1e3]])
    rows = scales * np.random.default_rng(0).standard_normal((4, 32), np.float32)
    matrix = weights.floats(f"{name}/weight").T / weights.floats(f"{name}/weight_scale")
    for rectified, only in product([False, True], [None, np.arange(60, 0, -2)]):
        graph = Graph(weights)
        (found,) = graph.compile([graph.linear(name, graph.input(), rectified, only)])(rows)
        exact = (rows.clip(0) if rectified else rows) @ matrix + weights.floats(f"{name}/bias")
        errors = np.abs(found - (exact if only is None else exact[:, only]))
        # Without VNNI a few sums saturate, as they do in CTranslate2.
        assert (np.median(errors, axis=1, keepdims=True) <= 0.01 * scales).all()


@pytest.mark.usefixtures("_in_float32")
def test_shared_sources_and_openings_change_no_score(untrained):
    targets = [list(text) for text in ("abc", "abd", "ab", "", "hgfedcbahgfedcba", "abc")]
    prompts, targets = zip(*product(PROMPTS * 3, targets), strict=True)
    expected = unrounded(untrained).score(prompts, targets)
    assert pack(untrained).score(prompts, targets) == pytest.approx(expected, abs=1e-3)


def test_a_wide_beam_finds_what_exhaustive_search_finds(untrained):
    engine, prompt = pack(untrained), PROMPTS[0]
    letters = [piece for piece in PIECES if piece != "</s>"]
    targets = [list(row) for length in (1, 2) for row in product(letters, repeat=length)]
    scores = engine.score([prompt] * len(targets), targets)
    (n_best,) = engine.generate([prompt], Search(2000, 2000, length_penalty=0), 3)
    found = [one.log_probability for one in n_best if one.finished]
    assert found == pytest.approx(sorted(scores, reverse=True), abs=0.05)


@pytest.mark.parametrize(
    "search", [Search(), Search(5, 5), Search(3, 3, margin=1, merges=True, shortlist="de")]
)
def test_a_batch_gives_what_each_prompt_gives_alone(untrained, search):
    engine, search = pack(untrained, PIECES[:7]), replace(search, attention=True)
    for prompt, together in zip(PROMPTS, engine.generate(PROMPTS, search, 20), strict=True):
        (alone,) = engine.generate([prompt], search, 20)
        assert [one.pieces for one in together] == [one.pieces for one in alone]
        for one, other in zip(together, alone, strict=True):
            assert one.attention.shape == (len(one.pieces), len(prompt.source))
            np.testing.assert_allclose(one.attention, other.attention, atol=0.01)


def test_reused_slots_leave_each_hypothesis_its_own_past(untrained):
    engine = pack(untrained)
    search = Search(6, 6, length_penalty=3, no_repeat_ngram=2, ban_unknown=True)
    checked = []
    for prompt, n_best in zip(PROMPTS, engine.generate(PROMPTS, search, 60), strict=True):
        for one in (one for one in n_best if one.finished):
            pairs = list(zip(one.pieces, one.pieces[1:], strict=False))
            assert len(pairs) == len(set(pairs))
            assert "<unk>" not in one.pieces
            (score,) = engine.score([prompt], [one.pieces])
            assert one.log_probability == pytest.approx(score, rel=0.005)
            checked.append(len(one.pieces))
    assert max(checked) > 12


def test_a_margin_saves_rows_where_the_model_is_sure(imported, monkeypatch):
    stored, rows, decode = imported("t5"), [], Network.decode

    def counting(network, memory, used, *rest):
        rows.append(used.sum())
        return decode(network, memory, used, *rest)

    monkeypatch.setattr(Network, "decode", counting)
    model = Model.load(stored.folder, stored.manifest, HARDWARE)
    prompts = [model.prompt(LINES["en"][0], EN_DE)]
    ((pruned,),) = model.generate(prompts, Search(4, 4, margin=1))
    assert set(rows) == {1}
    assert model.generate(prompts, Search(4))[0][0].pieces == pruned.pieces
    assert max(rows) == 4


def test_a_shortlist_admits_a_sentence_own_pieces_and_not_its_neighbours(untrained):
    engine = pack(untrained, ["a"])
    lists = engine.generate(PROMPTS, Search(200, 200, ban_unknown=True, shortlist="de"), 4)
    written = [{piece for one in n_best for piece in one.pieces} for n_best in lists]
    assert written == [set("abc"), set("abcdefghi"), set("ae")]


def test_opus_mt_writes_only_its_target_tokenizer_pieces(imported):
    stored = imported("opus_mt")
    model = Model.load(stored.folder, stored.manifest, HARDWARE)
    pieces = EngineFiles(stored.folder / "engine").vocabulary("target")
    listed = np.array(pieces)[find_shortlist(stored.folder, stored.manifest, pieces, "de")]
    assert "w" in set(pieces) - set(listed)
    lists = model.generate([model.prompt(x, EN_DE) for x in LINES["en"]], Search(shortlist="de"))
    assert [model.target_tokenizer("de").decode(best.pieces) for (best,) in lists] == LINES["de"]


def test_a_shortlist_is_stored_only_if_held_out_lines_can_do_with_it(imported):
    stored = imported("t5")
    store, name, sources = stored.store, stored.manifest.reference, LINES["en"] * HELD_OUT_LINES
    with pytest.raises(InvalidInput, match="Nothing was stored"):
        add_shortlist(store, name, ShortlistText(EN_DE, sources, LINES["de"][:1]), HARDWARE)
    assert store.get(stored.manifest.name) == stored.manifest

    made = add_shortlist(store, name, ShortlistText(EN_DE, sources[:210]), HARDWARE)
    assert (made.manifest.version, made.missing) == (stored.manifest.version + 1, 0)
    folder = store.folder(made.manifest)
    pieces = EngineFiles(folder / "engine").vocabulary("target")
    assert find_shortlist(folder, made.manifest, pieces, "de").sum() == made.pieces < len(pieces)
    assert find_shortlist(folder, made.manifest, pieces, "fr") is None
    assert find_shortlist(folder, made.manifest, pieces[::-1], "de") is None


def test_sampling_goes_to_ctranslate2(imported):
    stored = imported("t5")
    model = Model.load(stored.folder, stored.manifest, HARDWARE)
    (samples,) = model.generate([model.prompt("a", EN_DE)], Search(1, 5, sample_above_entropy=0))
    assert len(samples) == 5


@pytest.mark.parametrize("hardware", [Hardware(workers=1, packing=False), Hardware(workers=13)])
def test_packing_is_left_out_on_request_and_for_many_workers(imported, hardware):
    stored = imported("t5")
    assert isinstance(
        Model.load(stored.folder, stored.manifest, hardware).engine, TranslationEngine
    )


def test_a_variable_that_is_not_understood_leaves_the_engine_to_ctranslate2(imported, tmp_path):
    stored = imported("t5")
    file = shutil.copytree(stored.folder, tmp_path / "copy") / "engine/model.bin"
    content = file.read_bytes()
    file.write_bytes(content.replace(b"/queries_scale", b"/later_feature"))
    model = Model.load(tmp_path / "copy", stored.manifest, HARDWARE)
    assert isinstance(model.engine, TranslationEngine)
    file.write_bytes(content[: len(content) // 2])
    with pytest.raises(ModelError, match="does not load"):
        Model.load(tmp_path / "copy", stored.manifest, HARDWARE)


def test_onnx_runtime_keeps_no_record_to_report(untrained, tmp_path):
    """With telemetry on, it makes an identifier and a queue of events under the home folder."""
    script = (
        "import sys, pathlib; from dragoman_models.engines.packed import engine, weights;"
        f"engine.PackedEngine(weights.Weights(pathlib.Path({str(untrained)!r})), print, print);"
        "import os; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1';"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
