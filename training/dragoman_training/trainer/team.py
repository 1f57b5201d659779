"""The processes that train one network together, and the device of each."""

import ctypes
import multiprocessing
import os
import platform
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

import torch

# Imported later, as optimisers do, it pins the process group in its default arguments. Gloo's
# threads then outlive the interpreter, and now and then abort a run that has succeeded.
import torch.distributed.nn
from torch import Tensor, distributed

from dragoman_models.errors import DragomanError, InvalidInput, ModelError
from dragoman_models.hardware import usable_cores
from dragoman_training.trainer.config import HardwareSettings

Item = TypeVar("Item")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


@dataclass(frozen=True)
class Team:
    """One process's view of it. The leader alone writes files."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def sum(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def gather(self, items: list[Item]) -> list[Item]:
        """Everyone's items, for everyone."""
        if self.size == 1:
            return items
        lists: list[Any] = [None] * self.size
        distributed.all_gather_object(lists, items)
        return [item for part in lists for item in part]

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()


@dataclass(frozen=True)
class _Seat:
    rank: int
    size: int
    local_rank: int
    local_size: int
    rendezvous: str = "env://"


def is_leader() -> bool:
    """False in the processes that torchrun starts beside the first."""
    return not distributed.is_torchelastic_launched() or os.environ["RANK"] == "0"


@contextmanager
def assemble(hardware: HardwareSettings, work: Callable[[Team], object]) -> Iterator[Team]:
    """Joins torchrun's team, or leads one whose other members are started here to do `work`."""
    if distributed.is_torchelastic_launched():
        names = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
        rank, size, local_rank, local_size = (int(os.environ[name]) for name in names)
        with _seated(_Seat(rank, size, local_rank, local_size), hardware) as team:
            yield team
        return
    size = hardware.processes
    _device(hardware, size - 1)
    with tempfile.TemporaryDirectory() as folder:
        rendezvous = Path(folder, "rendezvous").as_uri()
        seats = [_Seat(rank, size, rank, size, rendezvous) for rank in range(size)]
        with _followers(seats[1:], hardware, work), _seated(seats[0], hardware) as team:
            yield team


@contextmanager
def _followers(
    seats: list[_Seat], hardware: HardwareSettings, work: Callable[[Team], object]
) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    started = []
    try:
        for seat in seats:
            listening, greeting = context.Pipe(duplex=False)
            process = context.Process(target=_follow, args=(seat, hardware, work, greeting))
            process.start()
            greeting.close()
            started.append((process, listening))
        # A process that dies while starting would leave the others waiting for half an hour.
        for _, listening in started:
            try:
                listening.recv()
            except EOFError as error:
                raise ModelError("A training process did not start. Its error is above.") from error
        yield
    finally:
        for process, _ in started:
            process.kill()
            process.join()


def _follow(
    seat: _Seat, hardware: HardwareSettings, work: Callable[[Team], object], greeting: Connection
) -> None:
    # The leader meets the same bad input and the same Ctrl-C, and speaks for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    greeting.send(None)
    with suppress(DragomanError), _seated(seat, hardware) as team:
        work(team)


@contextmanager
def _seated(seat: _Seat, hardware: HardwareSettings) -> Iterator[Team]:
    device = _device(hardware, seat.local_rank)
    threads_before = torch.get_num_threads()
    share = max(usable_cores() // seat.local_size, 1)
    torch.set_num_threads(hardware.threads or min(share, threads_before))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    else:
        _keep_freed_memory()
        _keep_few_kernels()
    if seat.size > 1:
        if seat.size == seat.local_size and platform.system() == "Linux":
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # Gloo has no authentication.
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, seat.rendezvous, None, seat.size, seat.rank)
    try:
        yield Team(device, seat.rank, seat.size)
    finally:
        torch.set_num_threads(threads_before)
        if seat.size > 1:
            distributed.destroy_process_group()


def _device(hardware: HardwareSettings, local_rank: int) -> torch.device:
    gpus = 0 if hardware.device == "cpu" else torch.cuda.device_count()
    if not gpus and hardware.device != "cuda":
        return torch.device("cpu")
    if local_rank >= gpus:
        raise InvalidInput(
            f"PyTorch sees {gpus} GPUs, and each process needs its own. "
            "Start fewer processes, or set hardware.device to cpu."
        )
    return torch.device("cuda", local_rank)


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and every step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def _keep_few_kernels() -> None:
    """In bfloat16, oneDNN makes a kernel for each shape of product. Batches seldom share shapes,
    so the thousand that it and PyTorch would each keep cost gigabytes and save no time."""
    for cache in "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY":
        os.environ.setdefault(cache, "64")
