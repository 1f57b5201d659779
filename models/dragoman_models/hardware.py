"""The processors and memory that this process may really use."""

import math
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dragoman_models.errors import InvalidInput

Device = Literal["cpu", "cuda"]
DeviceChoice = Literal["auto", "cpu", "cuda"]

# Up to a tenth of a packed engine's time is Python, which only one worker can run at a time.
_MOST_PACKED_WORKERS = 12


def usable_cores(root: Path = Path("/")) -> int:
    """The affinity mask, or the container's CPU quota if that is smaller."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return max(1, min([cores, *map(math.ceil, _cgroup_quotas(root))]))


def usable_memory(root: Path = Path("/")) -> int:
    """In bytes: the machine's memory, or the container's limit if that is smaller."""
    files = [group / "memory.max" for group in _cgroups(root)]
    files.append(root / "sys/fs/cgroup/memory/memory.limit_in_bytes")
    limits = [int(word) for file in files for word in _words(file) if word.isdigit()]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limits, default=sys.maxsize)


def _cgroup_quotas(root: Path) -> list[float]:
    """In cores."""
    old = root / "sys/fs/cgroup/cpu"
    limits = [_words(group / "cpu.max") for group in _cgroups(root)]
    limits.append(_words(old / "cpu.cfs_quota_us") + _words(old / "cpu.cfs_period_us"))
    return [int(limit[0]) / int(limit[1]) for limit in limits if limit and limit[0].isdigit()]


def _cgroups(root: Path) -> list[Path]:
    """Version 2 limits apply from every ancestor of the process's own group."""
    groups = [
        Path(line.removeprefix("0::/"))
        for line in _words(root / "proc/self/cgroup")
        if line.startswith("0::/")
    ]
    return [root / "sys/fs/cgroup" / up for group in groups for up in (group, *group.parents)]


def _words(path: Path) -> list[str]:
    return path.read_text().split() if path.exists() else []


@dataclass(frozen=True)
class Hardware:
    device: Device = "cpu"
    workers: int = field(default_factory=usable_cores)
    """How many batches can run at full speed side by side, each on one thread."""
    devices: int = 1
    """Each GPU holds a copy of every model, and takes the next batch when it is free."""
    packing: bool = True
    """False leaves every CTranslate2 engine to CTranslate2 itself."""

    @property
    def packs(self) -> bool:
        return self.packing and self.device == "cpu" and self.workers <= _MOST_PACKED_WORKERS

    @property
    def batch_pieces(self) -> int:
        """The size of a batch, padding and beams counted. More buys little speed for its memory."""
        return 32_768 if self.device == "cuda" else 1536

    @classmethod
    def detect(
        cls, device: DeviceChoice = "auto", workers: int | None = None, packing: bool = True
    ) -> "Hardware":
        import ctranslate2

        gpus = 0 if device == "cpu" else ctranslate2.get_cuda_device_count()
        if device == "cuda" and not gpus:
            raise InvalidInput("No CUDA device is visible. Check the driver, or use --device cpu.")
        if gpus:
            # On a GPU, the second worker prepares one batch while the other computes.
            return cls("cuda", workers or 2 * gpus, gpus)
        return cls("cpu", workers or usable_cores(), packing=packing)
