"""However a run is cut up, in time or among processes, it ends at the same weights."""

import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
import torch

from dragoman_models.checkpoint import Checkpoint
from dragoman_models.errors import InvalidInput
from dragoman_training.trainer.run import train
from tests.training.toy_runs import toy_config, toy_corpus

DRAGOMAN = str(Path(sys.executable).with_name("dragoman"))
# Processes add gradients in another order, and bfloat16 would round the difference up.
FLOAT32 = {"precision": "float32"}


@pytest.fixture
def config_for(tmp_path, tmp_path_factory):
    def make(name, **changes):
        settings = {
            "directions": ["de-fr", "fr-de"],
            "batches": {"per_step": 4, "pieces": 40},
            "optimizer": {"kind": "muon"},
            "validation": {"every_steps": 2, "average": 2, "lines": 8},
            "save_minutes": 0,
        }
        return toy_config(toy_corpus(tmp_path_factory), tmp_path / name, **settings | changes)

    return make


def command(config):
    file = config.output.with_suffix(".yaml")
    file.write_text(config.model_dump_json())
    return [DRAGOMAN, "train", str(file)]


def assert_same(config, other, tolerance=0):
    weights = [Checkpoint(one.output).weights() for one in (config, other)]
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)


def test_a_killed_process_is_resumed(config_for):
    whole, killed = (config_for(name, stop={"steps": 20}) for name in ("whole", "killed"))
    train(whole)
    with subprocess.Popen(command(killed), stderr=subprocess.PIPE, text=True) as process:
        assert any("step 3," in line for line in process.stderr)
        process.kill()
    resumed = []
    train(killed, lambda done, text: resumed.append(done))
    assert 0 < len(resumed) < 20
    assert_same(killed, whole)


def test_a_run_survives_dying_before_any_change_to_its_folder(config_for, monkeypatch):
    class Died(BaseException):
        pass

    def mortal(change):
        def wrapped(*args, **options):
            if next(lives) == 0:
                raise Died
            return change(*args, **options)

        return wrapped

    changes = {"stop": {"steps": 3}, "batches": {}, "validation": {"every_steps": 1, "average": 2}}
    whole = config_for("whole", **changes)
    train(whole)
    for owner, name in (Path, "replace"), (Path, "rename"), (shutil, "rmtree"):
        monkeypatch.setattr(owner, name, mortal(getattr(owner, name)))
    for moment in count():
        lives, config = count(moment, -1), config_for(str(moment), **changes)
        try:
            train(config)
            break
        except Died:
            train(config)
            assert_same(config, whole)
    assert moment > 15


def test_two_processes_under_torchrun_equal_one(config_for):
    one, two = config_for("one", hardware=FLOAT32), config_for("two", hardware=FLOAT32)
    train(one)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    output = subprocess.check_output([*torchrun, *local, *command(two)], text=True, timeout=300)
    assert output.count("Trained for 8 steps") == 1
    assert_same(two, one, tolerance=1e-4)


def test_two_processes_take_over_from_one(config_for):
    def stop_halfway(done, text):
        if done > 0.5:
            raise KeyboardInterrupt

    one = config_for("one", hardware=FLOAT32)
    expected = train(one)
    with pytest.raises(KeyboardInterrupt):
        train(config_for("two", hardware=FLOAT32), stop_halfway)
    two = config_for("two", hardware=FLOAT32 | {"processes": 2})
    assert train(two).scores == pytest.approx(expected.scores, abs=1e-4)
    assert_same(two, one, tolerance=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_named(config_for):
    with pytest.raises(InvalidInput, match="sees 0 GPUs"):
        train(config_for("run", hardware={"device": "cuda"}))
