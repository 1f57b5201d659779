"""What a pull or an import tells its caller."""

from collections.abc import Callable
from typing import NamedTuple

from dragoman_models.errors import ModelError


class Unusable(ModelError):
    """The hub refuses the model, or it fails its check. Trying again would change nothing."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause

    def __str__(self) -> str:
        return " ".join(self.args)


class Step(NamedTuple):
    """The work in hand. A download counts bytes."""

    description: str
    done: int = 0
    total: int | None = None


class Notice(NamedTuple):
    """Something that the user should still see once the work is over."""

    message: str


Report = Callable[[Step | Notice], None]


def ignore(event: Step | Notice) -> None:
    """The report of a caller who wants none."""


def counting(report: Report, description: str, total: int) -> Callable[[int], None]:
    """Starts a step, and returns what to tell each time that some more of it is done."""
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        report(Step(description, done, total))

    advance(0)
    return advance
