import asyncio
import threading
from types import SimpleNamespace

import pytest

from dragoman import Settings, Translator
from dragoman.metrics import Metrics
from dragoman.queues import BatchQueue
from dragoman_models.engines import Prompt, Search
from dragoman_models.errors import ModelError, Overloaded
from dragoman_models.hardware import Hardware
from tests.models.tiny import cipher

PATIENCE = 30


class GatedModel:
    """Echoes its prompts, but holds a batch that has the prompt `hold` until it is released."""

    manifest = SimpleNamespace(name="gated")

    def __init__(self):
        self.batches = []
        self.holding, self.released = threading.Semaphore(0), threading.Event()

    def generate(self, prompts, search):
        texts = [prompt.source for prompt in prompts]
        self.batches.append(texts)
        if "hold" in texts:
            self.holding.release()
            assert self.released.wait(PATIENCE)
        if "bad" in texts:
            raise RuntimeError("no good")
        return texts

    def score(self, pairs):
        return self.generate([prompt for prompt, _ in pairs], None)


@pytest.fixture
def model():
    model = GatedModel()
    yield model
    model.released.set()


@pytest.fixture
def make_queue(model):
    queues = []

    def make(workers=1, traffic="interactive"):
        queues.append(BatchQueue(traffic, Hardware("cpu", workers), Metrics()))
        return queues[-1]

    yield make
    model.released.set()
    for queue in queues:
        queue.close()


async def submit(queue, model, *texts, beam=1):
    task = asyncio.create_task(queue.generate(model, list(map(Prompt, texts)), Search(beam)))
    await asyncio.sleep(0)
    return task


async def occupy(queue, model):
    task = await submit(queue, model, "hold")
    assert await asyncio.to_thread(model.holding.acquire, timeout=PATIENCE)
    return task


def behind_a_busy_worker(queue, model, *requests, before_release=lambda tasks: None):
    """Each request's result or error, all having waited together."""

    async def run():
        await occupy(queue, model)
        tasks = [await submit(queue, model, *texts) for texts in requests]
        before_release(tasks)
        await asyncio.sleep(0)
        model.released.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(run())


def test_requests_that_wait_together_share_a_batch_and_get_their_own_results(make_queue, model):
    results = behind_a_busy_worker(make_queue(), model, ["one", "three"], ["two"])
    assert results == [["one", "three"], ["two"]]
    assert sorted(model.batches[1]) == ["one", "three", "two"]


def test_batches_hold_similar_lengths_within_the_budget(make_queue, model):
    budget = Hardware("cpu", 1).batch_pieces
    long, short = "l" * (budget // 2), "s" * 5
    behind_a_busy_worker(make_queue(), model, [long], [short], [long], [short], [long])
    assert model.batches[1:] == [[long, long], [short, short], [long]]


def test_different_searches_and_scoring_never_share_a_batch(make_queue, model):
    async def run(queue):
        await occupy(queue, model)
        tasks = [await submit(queue, model, "a", beam=beam) for beam in (1, 2, 1)]
        tasks += [asyncio.create_task(queue.score(model, [(Prompt("b"), "c")])) for _ in range(2)]
        await asyncio.sleep(0)
        model.released.set()
        await asyncio.gather(*tasks)

    asyncio.run(run(make_queue()))
    assert model.batches[1:] == [["a", "a"], ["a"], ["b", "b"]]


def test_free_workers_share_one_request(make_queue, model):
    async def run(queue):
        return await (await submit(queue, model, *"abcd"))

    assert asyncio.run(run(make_queue(workers=2))) == list("abcd")
    assert len(model.batches[0]) <= 2


def test_one_bad_sentence_fails_only_its_own_request(make_queue, model):
    good, bad, other = behind_a_busy_worker(make_queue(), model, ["one"], ["bad", "two"], ["six"])
    assert (good, other) == (["one"], ["six"])
    assert isinstance(bad, ModelError)
    assert "no good" in str(bad)


def test_work_whose_caller_has_left_is_dropped(make_queue, model):
    requests = ["left"], ["stay"]
    behind_a_busy_worker(make_queue(), model, *requests, before_release=lambda t: t[0].cancel())
    assert model.batches[1:] == [["stay"]]


def test_a_short_request_starts_while_bulk_work_holds_every_core(make_queue, model):
    async def run(interactive, bulk):
        bulk.yield_to(interactive)
        await occupy(bulk, model)
        return await asyncio.wait_for(await submit(interactive, model, "quick"), PATIENCE)

    assert asyncio.run(run(make_queue(), make_queue(traffic="bulk"))) == ["quick"]


def test_bulk_work_yields_all_cores_but_one(make_queue, model):
    async def run(interactive, bulk):
        bulk.yield_to(interactive)
        await occupy(interactive, model)
        await occupy(interactive, model)
        await occupy(bulk, model)
        waiting = await submit(bulk, model, "later")
        await asyncio.sleep(0.05)
        started_early = ["later"] in model.batches
        model.released.set()
        return started_early, await waiting

    assert asyncio.run(run(make_queue(2), make_queue(2, "bulk"))) == (False, ["later"])


def test_a_full_queue_refuses_and_recovers(engine, home):
    entered, released = threading.Event(), threading.Event()
    engine.script = lambda text: (entered.set(), released.wait(PATIENCE), cipher(text))[-1]

    async def run(translator):
        first = asyncio.create_task(translator.translate_async("The first", "de", source="en"))
        await asyncio.to_thread(entered.wait, PATIENCE)
        with pytest.raises(Overloaded):
            await translator.translate_async("The second", "de", source="en")
        released.set()
        await first
        return await translator.translate_async("The second", "de", source="en")

    with Translator(Settings(queue_characters=15)) as translator:
        assert asyncio.run(run(translator)).text == cipher("The second")
