"""Sentences that the cache knows, from 32 clients, with the log and the metrics on."""

import sys
from statistics import median

from dragoman import Settings
from loadtest import harness
from loadtest.bench.common import EN_DE, NEWS
from loadtest.bench.dialects import DIALECTS, NATIVE

EMPTY = "An empty FastAPI handler"
ROUNDS = 3


def empty_server():
    port = harness.free_port()
    command = [sys.executable, "-m", "uvicorn", f"{__package__}.empty:app", "--no-access-log"]
    return harness.running([*command, "--port", port], port, "/openapi.json", {})


def measured(server, path, bodies):
    """Requests a second, and the server's microseconds of CPU for each."""
    before = server.cpu_seconds()
    seconds = harness.post_all(server.url + path, bodies, 32).seconds
    return len(bodies) / seconds, 1e6 * (server.cpu_seconds() - before) / len(bodies)


def cached(bench):
    sample, requests = bench.sample(NEWS, EN_DE).spread(bench.size(32, 2)), bench.size(4800, 600)
    room = Settings.model_fields["cache_characters"].default
    with bench.server(bench.routes(EN_DE), cache_characters=room) as ours, empty_server() as empty:
        loads, scores = {}, {EMPTY: ["", ""]}
        for dialect in DIALECTS:
            bodies = [dialect.body([line], EN_DE) for line in sample.sources]
            loads[dialect.name] = ours, dialect.path, bodies * (requests // len(bodies))
            replies = harness.post_all(ours.url + dialect.path, bodies, 32).replies
            outputs = [dialect.read(reply)[0] for reply in replies]
            scores[dialect.name] = sample.result(dialect.name, outputs, 1).cells[1:]
        loads[EMPTY] = empty, "/empty", loads[NATIVE.name][2]
        # They take turns, so that a noisy machine slows all alike.
        rounds = [{name: measured(*load) for name, load in loads.items()} for _ in range(ROUNDS)]
    figures = {
        name: list(map(median, zip(*(one[name] for one in rounds), strict=True))) for name in loads
    }
    harness.print_table(
        ["Handler", "Requests/s", "CPU, µs a request", "BLEU", "chrF"],
        [[name, *(f"{value:,.0f}" for value in figures[name]), *scores[name]] for name in loads],
    )
    for name, *_ in DIALECTS:
        bench.judge(f"Cached, {name}", EMPTY, figures[name][0] / figures[EMPTY][0], 0.6)
