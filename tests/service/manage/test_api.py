import io
import json
import zipfile

import pytest

from dragoman_models.importers.build import build
from tests.models.tiny import cipher
from tests.service.keys import bearer, make_key
from tests.service.manage.calls import ended, translated

SOURCES = [f"we saw {number} red cars" for number in range(50)]
FIRST, SECOND = (cipher("Good day"), "en-de@1"), ("gOOD DAY", "en-de@2")


def promotion(spell, **more):
    test_set = {"sources": SOURCES, "references": list(map(spell, SOURCES))}
    return {"candidate": {"forward": ["swapcase"]}, **test_set, **more}


def test_a_swap_is_live_when_it_answers_and_rollbacks_walk_back(swapcase, admin):
    assert admin.put("/v1/routes/en-de", json={"forward": ["swapcase"]}).json()["serving"]
    assert translated(admin) == SECOND
    admin.delete("/v1/routes/en-de")
    assert admin.get("/v1/routes/en-de").json()["serving"] is None
    for expected in SECOND, FIRST:
        assert admin.post("/v1/routes/en-de/rollback").json()["live"]["name"] == expected[1]
        assert translated(admin) == expected
    assert admin.post("/v1/routes/en-de/rollback").status_code == 409
    events = admin.get("/v1/routes/en-de/history").json()["events"]
    assert [one["action"] for one in events] == ["set", "set", "drop", "rollback", "rollback"]


def test_a_pivot_keeps_its_legs(admin):
    assert admin.put("/v1/routes/de-fr", json={"via": "en"}).status_code == 200
    assert "de-fr goes through de-en" in admin.delete("/v1/routes/de-en").json()["error"]


def test_a_worse_candidate_is_refused_unless_forced(swapcase, admin):
    task = ended(admin, admin.post("/v1/routes/en-de/promote", json=promotion(cipher)))
    assert "significantly worse. BLEU: live 100.00" in task["error"]
    assert translated(admin) == FIRST
    ended(admin, admin.post("/v1/routes/en-de/promote", json=promotion(cipher, force=True)))
    assert translated(admin) == SECOND


def test_a_trial_shares_the_requests_until_it_is_promoted(swapcase, admin, translator):
    ended(admin, admin.post("/v1/routes/en-de/promote", json=promotion(str.swapcase, share=0.25)))
    names = [translator.backend.live.draw().routes["en", "de"].name for _ in range(4000)]
    assert 800 < names.count("en-de@2") < 1200
    assert {translated(admin) for _ in range(70)} == {FIRST, SECOND}
    assert admin.delete("/v1/models/swapcase").status_code == 409
    assert ended(admin, admin.post("/v1/routes/en-de/promote", json={}))["status"] == "done"
    assert {translated(admin) for _ in range(10)} == {SECOND}


def test_removal_never_breaks_a_rollback_silently(swapcase, admin):
    for model in "swapcase", "cipher":
        admin.put("/v1/routes/en-de", json={"forward": [model]})
    assert "A rollback of en-de" in admin.delete("/v1/models/swapcase").json()["error"]
    assert admin.delete("/v1/models/swapcase?force=true").status_code == 204
    assert "en-de@2 cannot come back" in admin.post("/v1/routes/en-de/rollback").json()["error"]
    assert admin.post("/v1/routes/en-de/rollback?to=1").json()["serving"] == "en-de@1"


def test_a_translating_key_may_look_but_not_change(home, translator, request):
    plain = bearer(make_key(home))
    client = request.getfixturevalue("admin")
    for path, operations in client.app.openapi()["paths"].items():
        for method in (
            operations if path.startswith(("/v1/models", "/v1/routes", "/v1/tasks")) else ()
        ):
            url = path.format(model="cipher", direction="en-de", id="0")
            reply = client.request(method, url, headers=plain)
            is_open = method == "get" and "tasks" not in path and not path.endswith("/pack")
            assert reply.status_code == (200 if is_open else 403), (method, path)
            assert str(home) not in reply.text


def test_a_pack_goes_down_and_up_and_serves(swapcase, admin):
    pack = admin.get("/v1/models/swapcase/pack").content
    assert admin.post("/v1/models/packs?name=copy", content=pack).json()["model"] == "copy@1"
    admin.put("/v1/routes/en-de", json={"forward": ["copy"]})
    assert translated(admin) == SECOND
    assert admin.post("/v1/models/packs", content=pack[:-999]).status_code == 400


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tokenizer": {"source": "../../x", "target": "pieces.model"}}, "no file of the model"),
        ({"checksums": {"pieces.model": "0", "../x": "0"}}, "no file of the model"),
        ({"checksums": {"pieces.model": "0"}}, "does not match its checksum"),
        ({"format_version": 2}, "newer"),
    ],
)
def test_a_pack_holds_only_its_own_whole_files(home, admin, changes, message):
    folder, pack = home / "models/cipher/1", io.BytesIO()
    with zipfile.ZipFile(pack, "w") as archive:
        manifest = json.loads((folder / "manifest.json").read_text()) | changes
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.write(folder / "pieces.model", "pieces.model")
    assert message in admin.post("/v1/models/packs", content=pack.getvalue()).json()["error"]
    assert len(admin.get("/v1/models").json()["models"]) == 1


def test_an_import_reads_no_server_path_and_no_pickle(hub, admin, tmp_path, monkeypatch):
    monkeypatch.setattr("dragoman_models.importers.run_in_child", build)
    monkeypatch.chdir(tmp_path)

    def importing(origin):
        return admin.post("/v1/models/import", json={"origin": origin, "directions": ["de-fr"]})

    assert importing(str(tmp_path / "published")).status_code == 400
    assert "The hub refused home/models" in ended(admin, importing("home/models"))["error"]
    (tmp_path / "published/pytorch_model.bin").write_bytes(b"a pickle")
    assert "pickled" in ended(admin, importing("Helsinki-NLP/opus-mt-de-fr"))["error"]
    assert hub.downloaded == []
