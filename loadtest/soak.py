"""Varied requests at a steady pace, to more models than the budget holds. Memory must stay flat."""

import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from dragoman_models.manifest import MANIFEST_FILE
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore
from loadtest import harness

TARGETS = "de", "fr", "ro"
MODELS_THAT_FIT = 2.5
CACHE_CHARACTERS = 20_000
PERIODS = 6
"""The first is the warm-up."""
MOST_GROWTH = 0.05


def store_copies(home):
    """Gives each target a copy of t5-small of its own, and returns the MiB of one."""
    routes = RouteStore(ModelStore(home))
    with harness.t5_small() as original:
        manifest = original.models.get("t5-small")
        folder = original.models.folder(manifest)
        for target in TARGETS:
            with routes.models.staging() as staged:
                files = shutil.ignore_patterns(MANIFEST_FILE)
                shutil.copytree(folder, staged, ignore=files, dirs_exist_ok=True)
                copy = routes.models.add(staged, manifest.model_copy(update={"name": target}))
            routes.set(Route(source="en", target=target, forward=(copy.reference,)))
        return sum(path.stat().st_size for path in folder.rglob("*")) / 2**20


def varied_requests(lines, draw):
    """Endless pairs of a request and its expected status. Few texts ever come twice."""
    while True:
        target = draw.choice(TARGETS)
        for _ in range(8):
            line, number = draw.choice(lines), draw.randrange(10**6)
            first, _, rest = line.partition(" ")
            term = {first: f"Term{number}"}
            file = {"file": (f"{number}.txt", line)}
            languages = {"source": "en", "target": target}
            texts = [
                (30, {"text": line}),
                (10, {"text": f"Order {number} is at https://example.org/{number}."}),
                (10, {"text": "The library is open every day.", "source": None}),
                (10, {"text": f"<p><b>{first}</b> {rest}</p>", "format": "html"}),
                (5, {"text": f"# Part {number}\n\n*{first}* {rest}", "format": "markdown"}),
                (5, {"text": line, "glossary": term, "quality": "fast"}),
                (3, {"text": draw.sample(lines, 4), "quality": "fast"}),
                (3, {"text": line, "quality": "best", "alternatives": 2}),
            ]
            menu = [(w, "/v1/translate", {"json": languages | body}, 200) for w, body in texts] + [
                (5, "/translate", {"data": languages | {"q": line}}, 200),
                (3, "/v1/documents", {"data": languages, "files": file}, 202),
                (5, "/v1/translate", {"json": {"text": line, "target": f"x{number}"}}, 400),
                (5, f"/{number}", {}, 404),
            ]
            yield draw.choices(menu, [weight for weight, *_ in menu])[0][1:]


def sample(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (one for family in families for one in family.samples)
    return next(one.value for one in samples if (one.name, one.labels) == (name, labels))


def run_period(client, process, requests, seconds, cores):
    """Waits after each request until the server has used no more than its share of a core."""
    started, cpu_before = time.monotonic(), sum(process.cpu_times()[:2])
    memory, outcomes = [], Counter()
    while time.monotonic() - started < seconds:
        path, request, expected = next(requests)
        outcomes[client.post(path, **request).status_code == expected] += 1
        memory.append(process.memory_info().rss / 2**20)
        due = started + (sum(process.cpu_times()[:2]) - cpu_before) / cores
        time.sleep(max(0, due - time.monotonic()))
    return {
        "Requests": outcomes.total(),
        "Failed": outcomes[False],
        "Median MiB": round(median(memory), 1),
        "Most MiB": round(max(memory), 1),
        "Evictions so far": round(sample(client, "dragoman_model_events_total", event="unloaded")),
        "Cache fill": round(sample(client, "dragoman_cache_fill"), 2),
    }


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--cores", type=float, default=0.25, help="The load, in cores.")
    options = parser.parse_args()
    requests = varied_requests(harness.news(options.shared, "en"), random.Random(0))
    seconds, periods = 60 * options.minutes / PERIODS, []
    with tempfile.TemporaryDirectory() as home:
        budget = round(MODELS_THAT_FIT * store_copies(Path(home)))
        settings = {"model_memory_mib": budget, "cache_characters": CACHE_CHARACTERS}
        with (
            harness.dragoman_server(home, **settings) as server,
            httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client,
        ):
            process = psutil.Process(server.process.pid)
            for _ in range(PERIODS):
                periods.append(run_period(client, process, requests, seconds, options.cores))
                print(periods[-1], flush=True)
    harness.print_table(list(periods[0]), [period.values() for period in periods])
    growth = periods[-1]["Median MiB"] / periods[1]["Median MiB"] - 1
    print(f"From the first period after the warm-up to the last, memory grew by {growth:.1%}.")
    if not periods[-1]["Evictions so far"]:
        raise SystemExit("No model was evicted, so the run shows nothing.")
    if growth >= MOST_GROWTH or any(period["Failed"] for period in periods):
        raise SystemExit("Memory grew, or requests failed.")


if __name__ == "__main__":
    main()
