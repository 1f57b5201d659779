"""Real servers under load, killed processes, a full disk and damaged files."""

import asyncio
import shutil
import subprocess
import sys

import psutil
import pytest

from dragoman import Translator
from dragoman_models.languages import Direction
from dragoman_models.routes import Route
from loadtest.swaps import swap_under_load
from tests.models.mock_hub import SILENCE
from tests.models.tiny import cipher
from tests.service.jobs.calls import until
from tests.service.keys import bearer, listening
from tests.service.manage.calls import ended, flip_a_weight, translated
from tests.service.servers import served

SWAPCASE = Route(source="en", target="de", forward=("swapcase",))
OLD = cipher("Good day"), "en-de@1"


def test_swaps_under_load_fail_and_mix_nothing(home, routes, swapcase, key):
    with listening(home) as url:
        tally = asyncio.run(swap_under_load(url, key, routes, swaps=2, clients=8))
    assert (tally.failed, tally.mixed, len(tally.by_version)) == ([], [], 3)


def test_a_corrupted_engine_never_replaces_a_working_one(routes, swapcase, admin):
    flip_a_weight(swapcase)
    cause = "engine/model.bin does not match its checksum"
    reply = admin.put("/v1/routes/en-de", json={"forward": ["swapcase"]})
    assert (reply.status_code, cause in reply.text) == (409, True)
    assert routes.get(Direction("en", "de")).version == 1
    assert admin.post("/v1/models/swapcase/verify").json()["damage"] == [cause]
    assert admin.get("/v1/models/swapcase").json()["state"] == "failed"

    routes.set(SWAPCASE)
    assert cause in until(lambda: admin.get("/v1/routes/en-de").json()["error"])
    assert translated(admin) == OLD
    with Translator() as restarted:
        restarted.backend.live.warm_up()
        assert restarted.translate("Good day", "de", source="en").route == "en-de@1"
    assert admin.post("/v1/routes/en-de/rollback").json()["error"] is None


def test_a_server_killed_during_a_pull_and_a_swap_comes_back_whole(
    hub, routes, swapcase, key, tmp_path
):
    hub.failures["Helsinki-NLP/opus-mt-de-fr/model.bin"] = SILENCE
    pull = {"url": "/v1/models/pull", "json": {"directions": ["de-fr"]}}
    with served(tmp_path / "first.log") as server:
        server.client.headers.update(bearer(key))
        task = server.client.post(**pull).json()
        until(lambda: "sentencepiece.model" in hub.downloaded)
        # Opening a pipe blocks, which holds the swap in the middle of loading.
        weights = swapcase / "engine/model.bin"
        weights.rename(tmp_path / "weights")
        subprocess.run(["mkfifo", weights], check=True)
        routes.set(SWAPCASE)
        with weights.open("wb"):
            assert translated(server.client) == OLD
            process = psutil.Process(server.process.pid)
            for victim in process, *process.children(recursive=True):
                victim.kill()
    (tmp_path / "weights").replace(weights)
    hub.failures.clear()

    with served(tmp_path / "second.log") as server:
        client = server.client
        client.headers.update(bearer(key))
        assert translated(client) == ("gOOD DAY", "en-de@2")
        assert "The server stopped" in client.get(f"/v1/tasks/{task['id']}").json()["error"]
        assert len(routes.models.manifests()) == 2
        assert ended(client, client.post(**pull))["error"] is None
        assert translated(client, "de", "fr") == (cipher("Good day"), "de-fr@1")
    assert hub.downloaded.count("sentencepiece.model") == 1
    assert not list((routes.models.home / "staging").iterdir())


def test_a_process_killed_as_it_stores_a_route_leaves_the_old_one(routes):
    program = (
        "import os, dragoman.cli\nos.fsync = lambda file: os.kill(os.getpid(), 9)\n"
        "dragoman.cli.main()"
    )
    command = [sys.executable, "-c", program, "routes", "set", "en-de", "cipher"]
    assert subprocess.run(command).returncode == -9
    assert routes.live()["en", "de"].version == 1
    assert routes.set(Route(source="en", target="de", forward=("cipher",))).version == 2


def test_a_full_disk_is_named_and_changes_nothing(home, swapcase, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=16m tmpfs {disk}"
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", *mount.split()]).returncode:
        pytest.skip("needs to mount a tmpfs in a namespace of its own")
    script = f"""
        {mount} && cp -r {home}/. {disk} && export DRAGOMAN_HOME={disk} || exit
        dragoman() {{ {sys.executable} -m dragoman "$@" 2>&1; }}
        dragoman models pack cipher --out {tmp_path}/pack.dragoman >/dev/null
        cat /dev/zero >{disk}/filler 2>/dev/null
        dragoman models import {tmp_path}/pack.dragoman
        dragoman routes set en-de swapcase
        diff -r {home}/routes {disk}/routes && diff -r {home}/models {disk}/models && echo same
        dragoman models remove swapcase
        dragoman routes set en-de cipher
    """
    output = subprocess.check_output(["unshare", "-rm", "sh", "-c", script], text=True)
    importing, setting, *rest = output.splitlines()
    assert "cipher could not be written: No space left on device" in importing
    assert "route of en-de could not be written: No space left on device" in setting
    assert rest == ["same", "Removed swapcase@1.", "en-de@2 is live."]
