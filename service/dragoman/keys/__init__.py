"""API keys. `store` keeps them in the database, and `ring` holds a server's copy of them."""

import hashlib
import secrets
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from dragoman_models.errors import DragomanError, Overloaded

Scope = Literal["translate", "admin"]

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
    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


class Key(BaseModel):
    """All that is known of a key, except the key itself."""

    model_config = ConfigDict(frozen=True)

    id: str
    name: str
    scope: Scope
    requests_per_minute: int | None
    characters_per_month: int | None
    characters: int = Field(description="Used in this calendar month, by UTC.")
    created_at: datetime
    revoked_at: datetime | None


def new_secret() -> str:
    return f"dgm_{secrets.token_hex(24)}"


def digest(secret: str) -> str:
    """A slow hash would add nothing, since 192 random bits cannot be guessed."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
