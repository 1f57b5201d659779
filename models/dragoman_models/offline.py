"""Decodes whole test sets and corpora, a line at a time and with no queue in between."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

from dragoman_models.decoding import Candidate, Decoder, Effort
from dragoman_models.engines import Hypothesis, Pieces, Prompt, Search
from dragoman_models.hardware import Hardware
from dragoman_models.model import Model, generation_cost, scoring_cost
from dragoman_models.routes import Quality, Route, RouteStore

Item = TypeVar("Item")
Result = TypeVar("Result")

_LINES_AT_ONCE = 256


class OfflineRunner:
    """Runs what it is given at once, in batches of similar length."""

    def __init__(self, hardware: Hardware) -> None:
        self._budget = hardware.batch_pieces
        self._pool = ThreadPoolExecutor(hardware.workers)

    async def generate(
        self, model: Model, prompts: Sequence[Prompt], search: Search
    ) -> list[list[Hypothesis]]:
        costs = [generation_cost(prompt, search) for prompt in prompts]
        return await self._run(partial(model.generate, search=search), prompts, costs)

    async def score(self, model: Model, pairs: Sequence[tuple[Prompt, Pieces]]) -> list[float]:
        return await self._run(model.score, pairs, [scoring_cost(pair) for pair in pairs])

    async def _run(
        self, work: Callable[[list[Item]], list[Result]], items: Sequence[Item], costs: list[int]
    ) -> list[Result]:
        batches: list[list[int]] = []
        for index in sorted(range(len(items)), key=costs.__getitem__, reverse=True):
            if not batches or (len(batches[-1]) + 1) * costs[batches[-1][0]] > self._budget:
                batches.append([])
            batches[-1].append(index)
        started = (self._pool.submit(work, [items[i] for i in batch]) for batch in batches)
        done = await asyncio.gather(*map(asyncio.wrap_future, started))
        results: dict[int, Result] = {}
        for batch, found in zip(batches, done, strict=True):
            results.update(zip(batch, found, strict=True))
        return [results[index] for index in range(len(items))]


def offline_decoder(routes: RouteStore, route: Route, hardware: Hardware) -> Decoder:
    @cache
    def load(reference: str) -> Model:
        manifest = routes.models.get(reference)
        return Model.load(routes.models.folder(manifest), manifest, hardware)

    return Decoder(routes.checked(route), load, OfflineRunner(hardware))


def decode_lines(
    decode: Callable[[Sequence[str]], Awaitable[list[list[Candidate]]]],
    lines: Sequence[str],
    advance: Callable[[int], None] = lambda lines: None,
) -> list[list[Candidate]]:
    """Applies a decoder's method to lines of similar length, reporting each step's count."""

    async def run() -> list[list[Candidate]]:
        order = sorted(range(len(lines)), key=lambda index: len(lines[index]))
        results: dict[int, list[Candidate]] = {}
        for start in range(0, len(order), _LINES_AT_ONCE):
            step = order[start : start + _LINES_AT_ONCE]
            results.update(zip(step, await decode([lines[i] for i in step]), strict=True))
            advance(len(step))
        return [results[index] for index in range(len(lines))]

    return asyncio.run(run())


def translate_lines(
    routes: RouteStore,
    route: Route,
    lines: Sequence[str],
    quality: Quality = "best",
    hardware: Hardware | None = None,
    advance: Callable[[int], None] = lambda lines: None,
) -> list[str]:
    """The route need not be stored: `Route(source=..., target=..., forward=(name,))` is a model."""
    hardware = hardware or Hardware.detect()
    legs = [offline_decoder(routes, leg, hardware) for leg in routes.legs(route)]
    return translate_through(legs, lines, quality, advance)


def translate_through(
    legs: Sequence[Decoder], lines: Sequence[str], quality: Quality, advance: Callable[[int], None]
) -> list[str]:
    translated = list(lines)
    for leg in legs:
        report = advance if leg is legs[-1] else lambda lines: None
        lists = decode_lines(partial(leg.decode, effort=Effort(quality)), translated, report)
        translated = [candidates[0].text for candidates in lists]
    return [text if line.strip() else "" for line, text in zip(lines, translated, strict=True)]
