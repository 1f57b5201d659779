"""API keys. `store` keeps them in the database, and `ring` holds a server's copy of them."""

import hashlib
import secrets
from datetime import UTC, datetime
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from dragoman_models.errors import DragomanError, Overloaded

Scope = Literal["translate", "admin"]

MAX_LIMIT = 10**12
EVERYONE = "everyone"
"""Owns the jobs and glossaries of a server without keys."""


class KeyMissing(DragomanError):
    """The server asks for a key, and the request has none."""


class KeyInvalid(DragomanError):
    """The key is unknown or revoked."""


class Forbidden(DragomanError):
    """The caller may not do this, or not from there."""


class QuotaExceeded(DragomanError):
    """The key has too few characters left this month."""


class RateLimited(Overloaded):
    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Grant(BaseModel):
    """What a key allows. A limit that is null does not apply."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(pattern=r"^\w[\w .@-]{0,63}$")
    scope: Scope = "translate"
    requests_per_minute: int | None = Field(default=None, ge=1, le=MAX_LIMIT)
    characters_per_month: int | None = Field(default=None, ge=1, le=MAX_LIMIT)


class Key(Grant):
    """All that is known of a key, except the key itself."""

    id: str
    created_at: datetime
    revoked_at: datetime | None

    def check_quota(self, used: int, wanted: int) -> None:
        if (quota := self.characters_per_month) is not None and used + wanted > quota:
            raise QuotaExceeded(
                f"Quota exceeded: this key has {max(0, quota - used):,} of its {quota:,} "
                "characters left this month. Send less, or ask for a higher quota."
            )


class KeyReport(Key):
    characters: int = Field(description="Used in this calendar month, by UTC.")


class Meter(NamedTuple):
    """One key's count of characters in a month, or of requests in a minute."""

    key_id: str
    period: str

    @classmethod
    def characters(cls, key_id: str) -> Self:
        return cls(key_id, f"{_now():%Y-%m}")

    @classmethod
    def requests(cls, key_id: str) -> Self:
        return cls(key_id, f"{_now():%Y-%m-%d %H:%M}")


def seconds_to_next_minute() -> int:
    return 60 - _now().second


def _now() -> datetime:
    return datetime.now(UTC)


def new_secret() -> str:
    return f"dgm_{secrets.token_hex(24)}"


def digest(secret: str) -> str:
    """A slow hash would add nothing, since 192 random bits cannot be guessed."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
