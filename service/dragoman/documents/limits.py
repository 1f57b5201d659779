"""How much input the formats accept. `docs/formats.md` states the same figures."""

from collections.abc import Iterator
from contextlib import contextmanager

from dragoman_models.errors import TooLarge

MIB = 1 << 20
MAX_FILE_BYTES = 200 * MIB
MAX_TEXT_BYTES = 100 * MIB
"""Of what is parsed in one document: a text file, or the text parts of a package together."""
MAX_ELEMENTS = 2_000_000
"""In one HTML or XML text."""
MAX_DEPTH = 150
"""Of elements within elements."""
MAX_ARCHIVE_ENTRIES = 10_000
MAX_EXPANDED_BYTES = 1024 * MIB


def check_size(size: int, limit: int = MAX_FILE_BYTES, what: str = "The file") -> None:
    if size > limit:
        raise TooLarge(f"{what} is larger than the limit of {limit // MIB} MiB. Split it.")


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TooLarge(f"The content is nested more than {MAX_DEPTH} deep. Flatten it.")


@contextmanager
def nesting_limited() -> Iterator[None]:
    """Different kinds of nesting, each within the limit, can add up to more than the stack."""
    try:
        yield
    except RecursionError as error:
        raise TooLarge("The content is nested too deeply. Flatten it.") from error
