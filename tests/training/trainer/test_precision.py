import pytest
import torch

from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.precision import activation_type

OWN = {"start_from": "checkpoint"}


@pytest.mark.parametrize(
    ("model", "precision", "capabilities", "expected"),
    [
        (OWN, "auto", {"avx2": True, "avx512_bf16": True}, torch.bfloat16),
        (OWN, "auto", {"avx2": True, "avx512_bf16": False}, torch.float32),
        (OWN, "auto", {"neon": True}, torch.float32),
        (OWN, "float32", {"avx512_bf16": True}, torch.float32),
        (OWN, "bfloat16", {"avx512_bf16": False}, torch.bfloat16),
        ({"pretrained": "t5-small"}, "auto", {"avx512_bf16": True}, torch.float32),
    ],
)
def test_a_cpu_takes_bfloat16_where_it_is_fast_or_if_told_to(
    model, precision, capabilities, expected, monkeypatch
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    settings = {"stop": {"steps": 1}, "hardware": {"precision": precision}, **model}
    config = TrainingConfig(corpora="corpus", output="run", **settings)
    assert activation_type(config, torch.device("cpu")) == expected
