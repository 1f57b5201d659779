"""What the benchmarks share: data, servers on loopback, clients, and a table for the results."""

import argparse
import asyncio
import gzip
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import psutil
import sacrebleu

from dragoman_models.routes import Decoding, Route, RouteStore
from dragoman_models.store import ModelStore, default_home

CHECKOUT = Path(__file__).parents[1]
_START_SECONDS = 180


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--shared", type=Path, default=CHECKOUT.parent / "shared")
    return parser


def read_lines(path):
    return gzip.decompress(path.read_bytes()).decode().removesuffix("\n").split("\n")


def news(shared, language):
    return read_lines(shared / f"data/news/ntrex-dev.{language}.gz")


def words(lines):
    return sum(len(line.split()) for line in lines)


def quality(hypotheses, references):
    """BLEU and chrF, as cells of a table."""
    metrics = sacrebleu.corpus_bleu, sacrebleu.corpus_chrf
    return [f"{metric(hypotheses, [references]).score:.2f}" for metric in metrics]


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    return result, time.perf_counter() - started


@contextmanager
def scratch_routes(*origins):
    """A home without routes that sees the stored models. Those missing are imported first."""
    store = ModelStore(default_home())
    for origin in origins:
        if origin not in {manifest.origin for manifest in store.manifests()}:
            subprocess.run(
                [sys.executable, "-m", "dragoman", "models", "import", origin], check=True
            )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "models").symlink_to(store.home.resolve() / "models")
        yield RouteStore(ModelStore(Path(folder)))


@contextmanager
def t5_small(**decoding):
    """A scratch home whose one route is t5-small from English to German."""
    with scratch_routes("google-t5/t5-small") as routes:
        routes.set(
            Route(source="en", target="de", forward=("t5-small",), decoding=Decoding(**decoding))
        )
        yield routes


def peer_python(name, *requirements):
    """The interpreter of a peer's own virtual environment, which is made if it is missing."""
    folder = CHECKOUT / ".peers" / name
    python = folder / "bin/python"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        (folder / "installed").touch()
    return python


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    seconds_to_ready: float
    peak_bytes: int = 0


@contextmanager
def running(command, port, ready_path, environment):
    started, url = time.perf_counter(), f"http://127.0.0.1:{port}"
    process = subprocess.Popen(
        list(map(str, command)),
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        while not _answers(url + ready_path):
            if process.poll() is not None or time.perf_counter() - started > _START_SECONDS:
                raise SystemExit(f"This did not start: {' '.join(map(str, command))}")
            time.sleep(0.02)
        server = Server(url, process, time.perf_counter() - started)
        threading.Thread(target=_watch_memory, args=(server,), daemon=True).start()
        yield server
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


def dragoman_server(home, **settings):
    """With the cache off, unless the settings say otherwise."""
    port = free_port()
    settings = {"home": home, "port": port, "cache_characters": 0} | settings
    environment = {f"DRAGOMAN_{name.upper()}": str(value) for name, value in settings.items()}
    return running([sys.executable, "-m", "dragoman", "serve"], port, "/readyz", environment)


def _answers(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).status == 200
    except OSError:
        return False


def _watch_memory(server):
    with suppress(psutil.Error):
        process = psutil.Process(server.process.pid)
        while server.process.poll() is None:
            server.peak_bytes = max(server.peak_bytes, process.memory_info().rss)
            time.sleep(0.05)


@dataclass
class Load:
    replies: list
    latencies: list
    seconds: float


def post_all(url, bodies, clients):
    """Each client sends the next body as soon as it has its reply. Any error ends the run."""

    async def run():
        replies, latencies = [None] * len(bodies), []
        remaining = iter(enumerate(bodies))

        async def client(session):
            for index, body in remaining:
                sent = time.perf_counter()
                async with session.post(url, json=body) as response:
                    replies[index] = await response.json()
                latencies.append(time.perf_counter() - sent)

        timeout = aiohttp.ClientTimeout(total=1800)
        async with aiohttp.ClientSession(timeout=timeout, raise_for_status=True) as session:
            started = time.perf_counter()
            await asyncio.gather(*(client(session) for _ in range(clients)))
            return Load(replies, latencies, time.perf_counter() - started)

    return asyncio.run(run())
