"""What a pull or an import tells its caller on the way."""

from collections.abc import Callable
from typing import NamedTuple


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
