import pytest

from dragoman_models.engines import Prompt, Search
from dragoman_models.hardware import Hardware
from dragoman_models.model import Model
from dragoman_models.store import ModelStore
from tests.models.tiny import add_cipher_model
from tests.service.fakes import ScriptedEngine

PROMPTS = [Prompt([letter, "</s>"]) for letter in "abcdefg"]


class SmallCard(ScriptedEngine):
    def __init__(self, room, error):
        super().__init__(str)
        self.room, self.error = room, error

    def generate(self, prompts, search, max_pieces):
        if len(prompts) > self.room:
            raise self.error
        return super().generate(prompts, search, max_pieces)

    def score(self, prompts, targets):
        if len(prompts) > self.room:
            raise self.error
        return super().score(prompts, targets)


@pytest.fixture
def load(tmp_path, monkeypatch):
    store = ModelStore(tmp_path)
    manifest = add_cipher_model(store)

    def with_engine(engine, device="cpu"):
        monkeypatch.setattr("dragoman_models.model.load_engine", lambda *arguments: engine)
        return Model.load(store.folder(manifest), manifest, Hardware(device, 2))

    return with_engine


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RuntimeError("CUDA failed with error out of memory"),
        RuntimeError("cuBLAS failed with status CUBLAS_STATUS_ALLOC_FAILED"),
    ],
)
def test_a_batch_that_runs_out_of_memory_is_split(load, error):
    model = load(SmallCard(2, error))
    assert [best.pieces[0] for (best,) in model.generate(PROMPTS, Search())] == list("abcdefg")
    pairs = [(prompt, "x" * length) for length, prompt in enumerate(PROMPTS)]
    assert model.score(pairs) == [-length for length in range(len(PROMPTS))]
    with pytest.raises(type(error)):
        load(SmallCard(0, error)).generate(PROMPTS, Search())


def test_no_other_failure_is_tried_again(load):
    with pytest.raises(RuntimeError, match="illegal"):
        load(SmallCard(2, RuntimeError("illegal memory access"))).generate(PROMPTS, Search())


def test_each_worker_of_a_gpu_runs_a_full_batch_as_the_model_loads(load):
    on_cpu, on_gpu = ScriptedEngine(), ScriptedEngine()
    load(on_cpu)
    load(on_gpu, "cuda")
    assert on_cpu.batches == []
    assert [len(batch) > 100 for batch in on_gpu.batches] == [True, True]
