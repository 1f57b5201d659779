import weakref

import pytest

from dragoman import Settings, Translator
from dragoman.pool import ModelPool
from dragoman_models.hardware import Hardware
from dragoman_models.routes import Route
from tests.models.tiny import add_cipher_model
from tests.service.jobs.calls import until


@pytest.fixture
def pool(routes):
    """Has room for two of a, b and c."""
    size = max(routes.models.size(add_cipher_model(routes.models, name)) for name in "abc")
    pool = ModelPool(routes.models, Hardware(workers=1), 2 * size)
    yield pool
    pool.close()


def use(pool, *names):
    with pool.lease(names) as models:
        models.load()


def test_the_least_recently_used_makes_room(pool):
    for name in "abac":
        use(pool, name)
    assert list(pool.loaded()) == ["a", "c"]


def test_a_model_in_use_stays_and_the_budget_is_regained_afterwards(pool):
    with pool.lease(["a", "b"]) as models:
        models.load()
        use(pool, "c")
        assert set(pool.loaded()) == set("abc")
    until(lambda: len(pool.loaded()) == 2)


def test_unloading_frees_engine_and_tokenizer_whoever_still_holds_the_model(pool):
    with pool.lease(["a"]) as models:
        models.load()
        model = models.get("a")
        assert models.repertoire("a", "en").covers("abc")
        parts = [weakref.ref(model.engine), weakref.ref(model.source_tokenizer("en"))]
    use(pool, "b", "c")
    assert [part() for part in parts] == [None, None]


@pytest.mark.parametrize(
    ("settings", "loaded"),
    [
        ({}, {"cipher@1", "swapcase@1"}),
        ({"model_memory_mib": 1}, {"cipher@1"}),
        ({"pairs": "en-fr"}, {"swapcase@1"}),
    ],
)
def test_warming_up_keeps_to_the_budget_and_the_pairs(routes, swapcase, settings, loaded):
    routes.set(Route(source="en", target="fr", forward=("swapcase",)))
    with Translator(Settings(workers=1, **settings)) as translator:
        translator.backend.live.warm_up()
        assert set(translator.backend.pool.loaded()) == loaded


def test_a_replaced_model_leaves_once_it_has_drained(routes, swapcase, translator):
    backend = translator.backend
    routes.set(Route(source="en", target="de", forward=("swapcase",)))
    backend.live.refresh()
    with backend.pool.lease(["swapcase@1"]):
        routes.set(Route(source="en", target="de", forward=("cipher",)))
        backend.live.refresh()
        assert "swapcase@1" in backend.pool.loaded()
    until(lambda: "swapcase@1" not in backend.pool.loaded())
