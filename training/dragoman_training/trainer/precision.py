"""The type that a device computes in."""

import torch

from dragoman_training.trainer.config import HardwareSettings


def activation_type(hardware: HardwareSettings, device: torch.device) -> torch.dtype:
    """The weights and the optimizers' states are float32 whatever this is."""
    if hardware.precision != "auto":
        chosen: torch.dtype = getattr(torch, hardware.precision)
        return chosen
    if has_bfloat16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else torch.float32


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
