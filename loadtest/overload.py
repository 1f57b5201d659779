"""Five times as many requests as the server can translate, against its default queue bound."""

import asyncio
import itertools
import random
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from dragoman_models.hardware import usable_cores
from loadtest import harness

CLIENTS_PER_CORE = 64
"""Enough to fill every batch and to sort by length."""
SETTLING_SHARE = 0.2
UNBOUNDED_SECONDS = 3600


@dataclass
class Reply:
    at: float
    seconds: float
    status: int
    words: int
    retry_after: int


@dataclass
class Run:
    url: str
    bodies: object
    seconds: float
    replies: list = field(default_factory=list)
    started: float = field(default_factory=time.perf_counter)

    @property
    def now(self):
        return time.perf_counter() - self.started

    async def send(self, session):
        body, sent = next(self.bodies), self.now
        async with session.post(f"{self.url}/v1/translate", json=body) as response:
            await response.read()
        words, retry_after = len(body["text"].split()), int(response.headers.get("Retry-After", 0))
        self.replies.append(Reply(self.now, self.now - sent, response.status, words, retry_after))

    def settled(self, status):
        start = SETTLING_SHARE * self.seconds
        return [r for r in self.replies if r.status == status and start <= r.at <= self.seconds]

    def goodput(self):
        """Words a second. Replies come by batches, so this is the slope of their running sum."""
        good = self.settled(200)
        return np.polyfit([r.at for r in good], np.cumsum([r.words for r in good]), 1)[0]


def new_session():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


async def saturate(run):
    async def client():
        while run.now < run.seconds:
            await run.send(session)

    async with new_session() as session:
        await asyncio.gather(*(client() for _ in range(CLIENTS_PER_CORE * usable_cores())))


async def flood(run, rate, process):
    """Requests arrive at random, whatever becomes of the others. Returns health and memory."""
    health, memory, draw, due = [], [], random.Random(0), 0.0

    async def watch():
        while (asked := run.now) < run.seconds:
            async with session.get(f"{run.url}/healthz", raise_for_status=True):
                health.append(run.now - asked)
            memory.append(process.memory_info().rss / 2**20)
            await asyncio.sleep(0.1)

    async with new_session() as session, asyncio.TaskGroup() as tasks:
        tasks.create_task(watch())
        while (due := due + draw.expovariate(rate)) < run.seconds:
            await asyncio.sleep(due - run.now)
            tasks.create_task(run.send(session))
    return health, memory


def spread(seconds):
    return " / ".join(f"{1000 * value:,.0f}" for value in np.percentile(seconds, [50, 99, 100]))


def report(peak, run, health, memory):
    served, refused = run.settled(200), run.settled(429)
    if not refused:
        raise SystemExit("Nothing was refused, so the server was not overloaded.")
    quarters = [round(np.median(part)) for part in np.array_split(memory, 4)]
    share = run.goodput() / peak.goodput()
    waits = [reply.retry_after for reply in refused]
    others = sum(reply.status not in (200, 429) for reply in run.replies)
    rows = {
        "Peak, words/s": round(peak.goodput()),
        "Offered, words/s": round(sum(reply.words for reply in run.replies) / run.seconds),
        "Goodput, words/s": f"{run.goodput():.0f} ({share:.0%} of the peak)",
        "Served, ms (p50 / p99 / most)": spread([reply.seconds for reply in served]),
        "429, ms": spread([reply.seconds for reply in refused]),
        "Retry-After, s": f"{min(waits)} to {max(waits)}",
        "/healthz, ms": spread(health),
        "Other statuses": others,
        "Memory by quarter, MiB": ", ".join(map(str, quarters)),
    }
    harness.print_table(["Overload", ""], rows.items())
    is_flat = quarters[-1] < 1.05 * quarters[1]
    if share < 0.9 or np.percentile(health, 99) >= 0.1 or others or not is_flat:
        raise SystemExit("A goal was missed: 90% of the peak, health in 100 ms, or flat memory.")


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--home", type=Path, help="Serve this home's en-de, not t5-small.")
    parser.add_argument("--quality", default="balanced")
    parser.add_argument("--seconds", type=float, default=110, help="For both runs together.")
    parser.add_argument("--times", type=float, default=5, help="The load, as a multiple of peak.")
    options = parser.parse_args()
    lines = harness.news(options.shared, "en")
    random.Random(0).shuffle(lines)
    fields = {"source": "en", "target": "de", "quality": options.quality}
    bodies = itertools.cycle([fields | {"text": line} for line in lines])

    with nullcontext() if options.home else harness.t5_small() as routes:
        home = options.home or routes.models.home
        with harness.dragoman_server(home, queue_seconds=UNBOUNDED_SECONDS) as server:
            asyncio.run(saturate(peak := Run(server.url, bodies, 0.4 * options.seconds)))
        rate = options.times * peak.goodput() * len(lines) / harness.words(lines)
        with harness.dragoman_server(home) as server:
            run = Run(server.url, bodies, 0.6 * options.seconds)
            health, memory = asyncio.run(flood(run, rate, psutil.Process(server.process.pid)))
    report(peak, run, health, memory)


if __name__ == "__main__":
    main()
