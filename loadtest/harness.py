"""What the benchmarks share: data, servers on loopback, clients, and a table for the results."""

import argparse
import asyncio
import gzip
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import sacrebleu

from dragoman_models.routes import Decoding, Route, RouteStore
from dragoman_models.store import ModelStore, default_home

CHECKOUT = Path(__file__).parents[1]
DRAGOMAN = sys.executable, "-m", "dragoman"
_START_SECONDS = 180
_LOAD_SECONDS = 1800
_CONTENT_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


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
    """BLEU and chrF."""
    metrics = sacrebleu.corpus_bleu, sacrebleu.corpus_chrf
    return [metric(hypotheses, [references]).score for metric in metrics]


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
            subprocess.run([*DRAGOMAN, "models", "import", origin], check=True)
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

    def cpu_seconds(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])


@contextmanager
def _started(command, environment):
    """The process, and a function that gives all that it has written. It is ended on leaving."""
    with tempfile.NamedTemporaryFile() as log:
        variables = os.environ | {name: str(value) for name, value in environment.items()}
        process = subprocess.Popen(
            list(map(str, command)), env=variables, cwd=CHECKOUT, stdout=log, stderr=log
        )
        try:
            yield process, lambda: Path(log.name).read_text("utf-8", "replace")
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def running(command, port, ready_path, environment):
    started, url = time.perf_counter(), f"http://127.0.0.1:{port}"
    with _started(command, environment) as (process, output):
        while not _answers(url + ready_path):
            if process.poll() is not None or time.perf_counter() - started > _START_SECONDS:
                raise RuntimeError(f"{process.args} did not start:\n{output()[-2000:]}")
            time.sleep(0.02)
        server = Server(url, process, time.perf_counter() - started)
        threading.Thread(target=_watch_memory, args=(server,), daemon=True).start()
        yield server


@dataclass
class Finished:
    process: subprocess.Popen
    output: str = ""
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0


def run(command, **environment):
    """Time and memory are those of all of the command's processes."""
    started, before = time.perf_counter(), sum(os.times()[2:4])
    with _started(command, environment) as (process, output):
        done = Finished(process)
        threading.Thread(target=_watch_memory, args=(done,), daemon=True).start()
        if process.wait():
            raise RuntimeError(f"{process.args} failed:\n{output()[-2000:]}")
        done.seconds, done.output = time.perf_counter() - started, output()
    done.cpu_seconds = sum(os.times()[2:4]) - before
    return done


def dragoman_server(home, **settings):
    """With the cache off, unless the settings say otherwise."""
    port = free_port()
    settings = {"home": home, "port": port, "cache_characters": 0} | settings
    environment = {f"DRAGOMAN_{name.upper()}": value for name, value in settings.items()}
    return running([*DRAGOMAN, "serve"], port, "/readyz", environment)


def _answers(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).status == 200
    except OSError:
        return False


def _watch_memory(watched):
    while watched.process.returncode is None:
        with suppress(psutil.Error):
            process = psutil.Process(watched.process.pid)
            family = process, *process.children(recursive=True)
            resident = sum(member.memory_info().rss for member in family)
            watched.peak_bytes = max(watched.peak_bytes, resident)
        time.sleep(0.2)


@dataclass
class Load:
    replies: list
    latencies: list
    seconds: float


def post_all(url, bodies, clients):
    """Each client sends the next body as soon as it has its reply. Any error ends the run.

    HTTP is spelt out here, since a client library takes as long as the quickest handlers do.
    """
    address = urlsplit(url)
    head = f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\n"
    head += "Content-Type: application/json\r\nContent-Length: "
    requests = [f"{head}{len(body)}\r\n\r\n{body}".encode() for body in map(json.dumps, bodies)]
    replies, latencies, remaining = [None] * len(bodies), [], enumerate(requests)

    async def client():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        with closing(writer):
            for index, request in remaining:
                sent = time.perf_counter()
                writer.write(request)
                headers = await reader.readuntil(b"\r\n\r\n")
                replies[index] = await reader.readexactly(int(_CONTENT_LENGTH.search(headers)[1]))
                latencies.append(time.perf_counter() - sent)
                if headers.split(maxsplit=2)[1] != b"200":
                    raise RuntimeError(f"{url} answered {replies[index]}")

    async def all_clients():
        async with asyncio.timeout(_LOAD_SECONDS):
            await asyncio.gather(*(client() for _ in range(clients)))

    _, seconds = timed(asyncio.run, all_clients())
    return Load(list(map(json.loads, replies)), latencies, seconds)
