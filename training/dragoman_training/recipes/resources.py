"""Shares the machine's cores and GPUs among the stages that can start."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from dragoman_models.hardware import usable_cores
from dragoman_training.recipes.recipe import Step


class Share(NamedTuple):
    cores: tuple[int, ...]
    gpus: tuple[str, ...] = ()

    @classmethod
    def whole_machine(cls, cores: int | None = None) -> "Share":
        import ctranslate2

        has_affinity = hasattr(os, "sched_getaffinity")
        allowed = sorted(os.sched_getaffinity(0)) if has_affinity else range(usable_cores())
        count = ctranslate2.get_cuda_device_count()
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count))))
        return cls(tuple(allowed[: cores or usable_cores()]), tuple(visible.split(",")[:count]))

    def __str__(self) -> str:
        counts = {"core": len(self.cores), "GPU": len(self.gpus)}
        return " and ".join(f"{n} {name}{'s' * (n > 1)}" for name, n in counts.items() if n)


class Resources:
    def __init__(self, machine: Share) -> None:
        self._machine = machine
        self._cores, self._gpus = list(machine.cores), list(machine.gpus)

    def take(self, ready: Sequence[Step]) -> dict[str, Share]:
        """Admits steps in order, so that one which wants much is not passed over for ever."""
        admitted: list[Step] = []
        cores, gpus = len(self._cores), len(self._gpus)
        for step in ready:
            if self._fewest_cores(step) > cores or self._gpus_for(step) > gpus:
                break
            admitted.append(step)
            cores, gpus = cores - self._fewest_cores(step), gpus - self._gpus_for(step)

        counts = {step.name: self._fewest_cores(step) for step in admitted}
        flexible = [step for step in admitted if not step.cores and step.stage.uses_many_cores]
        for spare in range(cores if flexible else 0):
            counts[flexible[spare % len(flexible)].name] += 1
        return {
            step.name: Share(
                tuple(self._cores.pop(0) for _ in range(counts[step.name])),
                tuple(self._gpus.pop(0) for _ in range(self._gpus_for(step))),
            )
            for step in admitted
        }

    def give_back(self, share: Share) -> None:
        self._cores = sorted([*self._cores, *share.cores])
        self._gpus = sorted([*self._gpus, *share.gpus])

    def _fewest_cores(self, step: Step) -> int:
        total = len(self._machine.cores)
        return total if step.cores == "all" else min(step.cores or 1, total)

    def _gpus_for(self, step: Step) -> int:
        return min(step.stage.gpus, len(self._machine.gpus))
