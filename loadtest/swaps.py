"""Swaps and rolls back a route under load, and checks every reply against the version it names.

The two models spell different ciphers, so each sentence shows which of them made it. Every other
change is made by the command line's way, through the store, and the rest over HTTP.

    python -m loadtest.swaps
"""

import asyncio
import itertools
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from dragoman_models.languages import Direction
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore
from loadtest import harness
from tests.models.tiny import add_cipher_model, cipher

SPELLINGS = {"cipher": cipher, "swapcase": str.swapcase}
EN_DE = Direction("en", "de")


@dataclass
class Tally:
    by_version: Counter = field(default_factory=Counter)
    failed: list = field(default_factory=list)
    mixed: list = field(default_factory=list)
    latest: str = ""


async def swap_under_load(url, key, routes, swaps, clients):
    """`routes` has both models, and en-de@1 is the cipher. Each swap is rolled back."""
    tally, numbers, stopping = Tally(), itertools.count(), asyncio.Event()

    async def client(session):
        while not stopping.is_set():
            # A sentence that repeats meets the cache, and the long text takes the bulk queue.
            number = next(numbers)
            lines = [f"Line {number} of {'abc'[i % 3]}." for i in range(3 if number % 50 else 150)]
            texts = ["Good day.", "\n".join(lines)]
            body = {"text": texts, "source": "en", "target": "de", "quality": "fast"}
            try:
                async with session.post("/v1/translate", json=body) as response:
                    _check(texts, (await response.json())["translations"], tally)
            except aiohttp.ClientError as error:
                tally.failed.append(repr(error))

    async def served(name):
        before = tally.by_version[name]
        async with asyncio.timeout(60):
            while tally.by_version[name] < before + clients or tally.latest != name:  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    headers = {"Authorization": f"Bearer {key}"}
    async with aiohttp.ClientSession(url, headers=headers, raise_for_status=True) as session:
        running = [asyncio.create_task(client(session)) for _ in range(clients)]
        try:
            for swap in range(swaps):
                await served("en-de@1")
                if swap % 2:
                    routes.set(Route(source="en", target="de", forward=("swapcase",)))
                    await served(f"en-de@{swap + 2}")
                    routes.rollback(EN_DE)
                else:
                    await session.put("/v1/routes/en-de", json={"forward": ["swapcase"]})
                    await served(f"en-de@{swap + 2}")
                    await session.post("/v1/routes/en-de/rollback")
            await served("en-de@1")
        finally:
            stopping.set()
            await asyncio.gather(*running)
    return tally


def _check(texts, translations, tally):
    tally.latest = name = translations[0]["route"]
    tally.by_version[name] += 1
    spell = SPELLINGS["cipher" if name == "en-de@1" else "swapcase"]
    if [(one["text"], one["route"]) for one in translations] != [(spell(t), name) for t in texts]:
        tally.mixed.append(translations)


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--swaps", type=int, default=20)
    parser.add_argument("--clients", type=int, default=32)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        routes = RouteStore(ModelStore(Path(home)))
        for name, spell in SPELLINGS.items():
            add_cipher_model(routes.models, name, spell=spell)
        routes.set(Route(source="en", target="de", forward=("cipher",)))
        command = [sys.executable, "-m", "dragoman", "keys", "create", "swaps", "--admin"]
        key = subprocess.check_output(command, env={"DRAGOMAN_HOME": home}, text=True).strip()
        with harness.dragoman_server(home, cache_characters=100_000) as server:
            tally = asyncio.run(
                swap_under_load(server.url, key, routes, given.swaps, given.clients)
            )
    counts = tally.by_version.total(), len(tally.by_version), len(tally.failed), len(tally.mixed)
    harness.print_table(
        ["Swaps, each rolled back", "Clients", "Replies", "Versions seen", "Failed", "Mixed"],
        [[given.swaps, given.clients, *counts]],
    )
    if tally.failed or tally.mixed:
        raise SystemExit(f"For example: {(tally.failed or tally.mixed)[0]}")


if __name__ == "__main__":
    main()
