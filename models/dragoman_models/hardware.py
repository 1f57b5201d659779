"""The processors that this process may really use."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dragoman_models.errors import InvalidInput

Device = Literal["cpu", "cuda"]
DeviceChoice = Literal["auto", "cpu", "cuda"]


def usable_cores(root: Path = Path("/")) -> int:
    """The affinity mask, or the container's CPU quota if that is smaller."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return max(1, min([cores, *map(math.ceil, _cgroup_quotas(root))]))


def _cgroup_quotas(root: Path) -> list[float]:
    """In cores. Version 2 limits apply from every ancestor of the process's own group."""
    mount = root / "sys/fs/cgroup"
    groups = [
        Path(line.removeprefix("0::/"))
        for line in _words(root / "proc/self/cgroup")
        if line.startswith("0::/")
    ]
    limits = [_words(mount / up / "cpu.max") for group in groups for up in (group, *group.parents)]
    limits.append(_words(mount / "cpu/cpu.cfs_quota_us") + _words(mount / "cpu/cpu.cfs_period_us"))
    return [int(limit[0]) / int(limit[1]) for limit in limits if limit and limit[0].isdigit()]


def _words(path: Path) -> list[str]:
    return path.read_text().split() if path.exists() else []


@dataclass(frozen=True)
class Hardware:
    device: Device = "cpu"
    workers: int = field(default_factory=usable_cores)
    """How many batches can run at full speed side by side, each on one thread."""

    @property
    def batch_pieces(self) -> int:
        """The size of a batch, padding and beams counted, past which it gains no more speed."""
        return 32_768 if self.device == "cuda" else 2048

    @classmethod
    def detect(cls, device: DeviceChoice = "auto", workers: int | None = None) -> "Hardware":
        import ctranslate2

        has_gpu = device != "cpu" and ctranslate2.get_cuda_device_count() > 0
        if device == "cuda" and not has_gpu:
            raise InvalidInput("No CUDA device is visible. Check the driver, or use --device cpu.")
        # On a GPU, the second worker prepares one batch while the other computes.
        return cls("cuda", workers or 2) if has_gpu else cls("cpu", workers or usable_cores())
