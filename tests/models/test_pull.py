import shutil
from itertools import permutations

import pytest
from huggingface_hub import constants

from dragoman_models.catalog import Catalog
from dragoman_models.errors import ModelError, NotFound
from dragoman_models.importers import ImportOptions, import_model
from dragoman_models.importers.reports import Notice, Step, Unusable
from dragoman_models.languages import Direction, language_code
from dragoman_models.pull import STARTER, pull
from dragoman_models.reranking import Weights
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore
from tests.models import checkpoints, mock_hub

EN_DE, DE_EN, DE_FR = map(Direction.parse, ("en-de", "de-en", "de-fr"))
OPUS, M2M = "Helsinki-NLP/opus-mt-en-de", "facebook/m2m100_418M"
T5, FLAN, GPT2 = "google-t5/t5-small", "google/flan-t5-base", "distilbert/distilgpt2"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Has the T5 family and GPT-2."""
    checkpoints.import_in_this_process(monkeypatch)
    with mock_hub.serving(monkeypatch, tmp_path / "cache") as hub:
        hub.folders = {T5: checkpoints.t5(), FLAN: checkpoints.flan_t5(), GPT2: checkpoints.gpt2()}
        yield hub


@pytest.fixture
def routes(tmp_path):
    return RouteStore(ModelStore(tmp_path / "store"))


@pytest.fixture
def any_pair(tmp_path):
    """An OPUS-MT checkpoint that leaves its languages to the catalog."""
    folder = shutil.copytree(checkpoints.opus_mt(), tmp_path / "any-pair")
    (folder / "tokenizer_config.json").unlink()
    return folder


def catalog_of_flan(**settings):
    system = {"sources": ["de"], "targets": ["en"], "forward": [FLAN]}
    system |= {"reverse": T5, "language_model": GPT2, **settings}
    return Catalog.model_validate({"tiers": [{"name": "T5", "systems": [system]}]})


def served(routes):
    return {str(direction): route.via or route.models for direction, route in routes.live().items()}


def test_the_starter_set_with_only_t5(hub, routes):
    pull(STARTER, routes)
    forward = {str(d): route.via or route.forward for d, route in routes.live().items()}
    assert forward == {
        **dict.fromkeys(["en-de", "en-fr"], ("t5-small@1",)),
        **dict.fromkeys(["de-en", "fr-en"], ("flan-t5-base@1",)),
        **dict.fromkeys(["de-fr", "fr-de"], "en"),
    }
    assert len(hub.asked) == len(set(hub.asked))
    assert {route.version for route in routes.live().values()} == {1}


@pytest.mark.parametrize(
    ("name", "status"), [(OPUS, 401), (OPUS, 403), (OPUS, 404), (f"{OPUS}/model.safetensors", 403)]
)
def test_a_refusal_falls_through_and_says_so(name, status, hub, routes):
    hub.folders[OPUS], hub.failures[name] = checkpoints.opus_mt(), status
    events = []
    (route,) = pull([EN_DE], routes, events.append)
    assert route.forward == ("t5-small@1",)
    assert Notice(f"The hub refused {OPUS} ({status}). Taking the next best.") in events


def test_a_model_that_fails_its_check_falls_through(hub, routes):
    hub.folders["Helsinki-NLP/opus-mt-de-en"] = checkpoints.opus_mt()  # It translates en-de.
    events = []
    assert pull([DE_EN], routes, events.append)[0].forward == ("flan-t5-base@1",)
    assert any("failed its check" in str(event) for event in events)


@pytest.mark.parametrize("failure", [mock_hub.SILENCE, 429, 500])
def test_a_failure_is_an_error_and_never_a_downgrade(failure, hub, routes, monkeypatch):
    if failure == mock_hub.SILENCE:
        monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.2)
    hub.failures[OPUS] = failure
    with pytest.raises(ModelError, match=f"{OPUS} could not be downloaded") as caught:
        pull([EN_DE], routes)
    assert not isinstance(caught.value, Unusable)
    assert (routes.live(), routes.models.manifests(), hub.downloaded) == ({}, [], [])


def test_no_network_is_an_error_that_leaves_the_route(hub, routes):
    before = pull([EN_DE], routes)
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelError, match="Check the network"):
        pull([EN_DE], routes)
    assert [routes.get(EN_DE)] == before


def test_pulling_again_upgrades_and_then_asks_nothing(hub, routes):
    first = pull([EN_DE], routes)
    assert pull([EN_DE], routes) == first
    hub.folders[OPUS] = checkpoints.opus_mt()
    (upgraded,) = pull([EN_DE], routes)
    assert (upgraded.version, upgraded.forward) == (2, ("opus-mt-en-de@1",))
    hub.asked.clear()
    assert pull([EN_DE], routes) == [upgraded]
    assert hub.asked == []


def test_a_tuned_route_gives_way_only_to_a_better_model(hub, routes):
    (route,) = pull([EN_DE], routes)
    tuned = routes.set(route.model_copy(update={"weights": Weights(agreement=0.5)}))
    assert pull([EN_DE], routes) == [tuned]
    hub.folders[M2M] = checkpoints.m2m_100()
    assert pull([EN_DE], routes)[0].forward == ("m2m100_418M@1",)


def test_a_route_on_the_users_own_model_is_kept(hub, routes):
    hub.folders[OPUS] = checkpoints.opus_mt()
    import_model(ImportOptions(str(checkpoints.t5()), name="own"), routes.models)
    own = routes.set(Route(source="en", target="de", forward=("own",)))
    assert pull([EN_DE], routes) == [own]
    assert hub.asked == []


def test_a_pivot_ranks_by_its_worse_leg(hub, routes, any_pair):
    hub.folders["Helsinki-NLP/opus-mt-de-en"] = any_pair
    assert pull([DE_FR], routes)[0].via == "en"
    assert served(routes) == {
        "de-en": ("opus-mt-de-en@1",),
        "en-fr": ("t5-small@1",),
        "de-fr": "en",
    }
    hub.folders[M2M] = checkpoints.m2m_100()
    assert pull([DE_FR], routes)[0].forward == ("m2m100_418M@1",)
    hub.folders["Helsinki-NLP/opus-mt-en-fr"] = any_pair
    assert pull([DE_FR], routes)[0].via == "en"
    hub.folders["Helsinki-NLP/opus-mt-tc-big-en-fr"] = any_pair
    assert pull([DE_FR], routes)[0].version == 3
    assert served(routes)["en-fr"] == ("opus-mt-tc-big-en-fr@1",)
    hub.folders["Helsinki-NLP/opus-mt-de-fr"] = any_pair
    assert pull([DE_FR], routes)[0].forward == ("opus-mt-de-fr@1",)


def test_the_catalog_names_the_languages_of_a_group(hub, routes, any_pair):
    (any_pair / "tokenizer_config.json").write_text('{"source_lang": "zls", "target_lang": "en"}')
    hub.folders["Helsinki-NLP/opus-mt-tc-big-zls-en"] = any_pair
    pull([Direction("mk", "en")], routes)
    (manifest,) = routes.models.manifests()
    assert set(manifest.sources) == {"hr", "mk", "sl", "sr", "sr-Latn"}


def test_scorers_come_only_with_weights(hub, routes):
    pull([DE_EN], routes, catalog=catalog_of_flan())
    assert hub.asked == [FLAN]

    tuned = catalog_of_flan(weights={"reverse": 0.5, "language_model": 0.2})
    hub.failures[GPT2] = 403
    assert pull([DE_EN], routes, catalog=tuned)[0].version == 1

    hub.failures.clear()
    (route,) = pull([DE_EN], routes, catalog=tuned)
    assert route.models == ("flan-t5-base@1", "t5-small@1", "distilgpt2@1")
    assert route.weights == Weights(reverse=0.5, language_model=0.2)

    retuned = routes.set(route.model_copy(update={"weights": Weights(reverse=0.9)}))
    assert pull([DE_EN], routes, catalog=tuned) == [retuned]


def test_what_cannot_be_had_is_an_error_after_the_rest_is_pulled(hub, routes):
    with pytest.raises(NotFound, match="nothing for en-tlh"):
        pull([EN_DE, Direction("en", "tlh")], routes)
    assert hub.asked == []
    with pytest.raises(ModelError, match="models for en-hu can be had"):
        pull([Direction("en", "hu"), EN_DE], routes)
    assert list(routes.live()) == [EN_DE]


def test_only_the_needed_files_are_downloaded(hub, routes, tmp_path):
    folder = hub.folders[OPUS] = shutil.copytree(checkpoints.opus_mt(), tmp_path / "repository")
    (folder / "onnx").mkdir()
    for name in "pytorch_model.bin", "tf_model.h5", "modeling.py", "onnx/source.spm":
        (folder / name).write_text("Not needed")
    events = []
    pull([EN_DE], routes, events.append)
    assert set(hub.downloaded) == {
        *("README.md", "config.json", "model.safetensors", "tokenizer_config.json"),
        *("source.spm", "target.spm", "vocab.json"),
    }
    size = (folder / "model.safetensors").stat().st_size
    assert Step(f"Downloading {OPUS}: model.safetensors", 0, size) in events


class TestCatalog:
    catalog = Catalog.load()

    def ranking(self, direction):
        return list(map(self.catalog.describe, self.catalog.candidates(Direction.parse(direction))))

    def test_ranks_opus_mt_first_and_t5_last(self):
        assert self.ranking("en-de") == [OPUS, M2M, f"{T5} with reranking"]
        assert self.ranking("de-fr") == [
            *("Helsinki-NLP/opus-mt-de-fr", "OPUS-MT through en"),
            *(M2M, "M2M-100 through en", "T5 through en"),
        ]

    def test_has_opus_mt_and_a_fallback_for_the_thirty_directions(self):
        for pair in permutations(["en", "hr", "hu", "et", "sr", "mk"], 2):
            assert {c.tier for c in self.catalog.candidates(Direction(*pair))} == {0, 1}

    def test_uses_our_language_codes(self):
        for system in (system for tier in self.catalog.tiers for system in tier.systems):
            codes = {*system.sources, *system.targets}
            assert set(map(language_code, codes)) == codes
