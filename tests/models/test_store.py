import hashlib

import pytest

from dragoman_models.errors import InvalidInput, NotFound
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest, TargetTags, TokenizerFiles
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore

MANIFEST = Manifest(
    name="small",
    precision="int8",
    tokenizer=TokenizerFiles(source="weights", target="weights"),
    sources={"en": ()},
    targets={"de": TargetTags()},
    origin="a test",
)


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path)


def add(store, content=b"weights"):
    with store.staging() as staged:
        (staged / "weights").write_bytes(content)
        return store.add(staged, MANIFEST)


def test_versions_count_up_and_are_never_used_again(store):
    first, second = add(store), add(store, b"other")
    assert (store.get("small"), store.get("small@1")) == (second, first)
    assert second.checksums == {"weights": hashlib.sha256(b"other").hexdigest()}
    store.remove(second)
    assert store.manifests() == [first]
    assert add(store).reference == "small@3"


def test_a_failed_import_leaves_nothing(store):
    with pytest.raises(RuntimeError), store.staging() as staged:
        (staged / "weights").write_bytes(b"half")
        raise RuntimeError
    assert [path for path in store.home.rglob("*") if path.name == "weights"] == []
    with pytest.raises(NotFound):
        store.get("small")


def test_what_a_killed_process_staged_is_swept_but_live_work_is_not(store):
    abandoned = store.home / "staging" / "abandoned"
    abandoned.mkdir(parents=True)
    with store.staging() as live:
        add(store)
        assert live.exists()
    assert not abandoned.exists()


def test_a_newer_format_is_refused_by_name(store):
    path = store.folder(add(store)) / "manifest.json"
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(InvalidInput, match="newer Dragoman"):
        store.manifests()


def test_a_route_pins_its_models_and_gets_the_next_version(store):
    routes, route = RouteStore(store), Route(source="en", target="de", forward=("small",))
    add(store)
    routes.set(route)
    add(store)
    assert routes.get(Direction("en", "de")).forward == ("small@1",)
    assert routes.set(route).name == "en-de@2"


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"reverse": "small"}, "not translate de-en"),
        ({"language_model": "small"}, "language model"),
    ],
)
def test_a_model_must_fit_its_role(store, roles, message):
    add(store)
    with pytest.raises(InvalidInput, match=message):
        RouteStore(store).set(Route(source="en", target="de", forward=("small",), **roles))
