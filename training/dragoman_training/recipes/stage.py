"""What a recipe needs to know of a kind of work. The kinds are in `stages/`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from dragoman_models.records import Record
from dragoman_models.routes import RouteStore
from dragoman_training.corpus.workers import Progress, silent

Product = Literal["models", "routes"]


@dataclass(frozen=True)
class Context:
    folder: Path
    """The stage's own, which is all that later stages see of it."""
    routes: RouteStore
    progress: Progress = silent


class Stage(Record):
    """Its fields are its settings. It runs in a process of its own."""

    resumes: ClassVar[bool] = False
    """Whether it goes on from what a killed run left. If not, its folder is emptied first."""
    uses_many_cores: ClassVar[bool] = True
    incidental: ClassVar[set[str]] = set()
    """Settings that may change without making its result out of date."""
    result: ClassVar[str] = ""
    """The part of its folder that must stay for it to count as done. By default, all."""
    stores: ClassVar[Product | None] = None

    def run(self, context: Context) -> str:
        """Returns its part of the report, in Markdown."""
        raise NotImplementedError

    def reads(self) -> Iterable[str | Path]:
        """Files, folders and patterns, whose content is part of its input."""
        return ()

    def draws_on(self) -> Mapping[Product, Iterable[str]]:
        """Its settings in which a stage stands for what it has stored."""
        return {}

    def looks_up(self, routes: RouteStore) -> Iterable[str]:
        """What its settings stand for in the store at present, which is part of its input too."""
        return ()

    def is_in_effect(self, context: Context) -> bool:
        """Whether what it did outside its folder still holds."""
        return True

    @property
    def gpus(self) -> int:
        """How many it takes, on a machine that has some."""
        return 0
