"""The type that a device computes in."""

import torch

from dragoman_training.trainer.config import TrainingConfig


def activation_type(config: TrainingConfig, device: torch.device) -> torch.dtype:
    """The weights and the optimizers' states are float32 whatever this is.

    bfloat16 is chosen only where it is in hardware. Emulated, it is slower than float32.
    """
    if config.hardware.precision != "auto":
        chosen: torch.dtype = getattr(torch, config.hardware.precision)
        return chosen
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if is_native else torch.float16
    # transformers uses PyTorch's fused attention, whose backward pass on a CPU is slow in bfloat16.
    if torch.cpu.get_capabilities().get("avx512_bf16") and not config.pretrained:
        return torch.bfloat16
    return torch.float32
