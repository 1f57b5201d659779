import pytest
import torch

from dragoman_training.trainer.config import HardwareSettings
from dragoman_training.trainer.precision import activation_type


@pytest.mark.parametrize(
    ("precision", "capabilities", "expected"),
    [
        ("auto", {"avx2": True, "avx512_bf16": True}, torch.bfloat16),
        ("auto", {"avx2": True, "avx512_bf16": False}, torch.float32),
        ("auto", {"neon": True}, torch.float32),
        ("float32", {"avx512_bf16": True}, torch.float32),
        ("bfloat16", {"avx512_bf16": False}, torch.bfloat16),
    ],
)
def test_a_cpu_emulates_bfloat16_only_if_told_to(precision, capabilities, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert activation_type(HardwareSettings(precision=precision), torch.device("cpu")) == expected
