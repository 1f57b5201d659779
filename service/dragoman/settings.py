"""Every setting of the service, once. Each is a flag of `serve` and a `DRAGOMAN_*` variable."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from dragoman_models.errors import InvalidInput
from dragoman_models.hardware import DeviceChoice
from dragoman_models.languages import Direction
from dragoman_models.records import describe
from dragoman_models.store import default_home


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DRAGOMAN_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=default_home, description="Models, routes and jobs.")
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8000, ge=0, le=65535, description="The port to listen on.")
    open_access: bool = Field(
        default=False, description="Listen beyond loopback even though there are no API keys."
    )
    allowed_origins: str = Field(
        default="",
        pattern=r"^[,\s]*((\*|[\w+.-]+://[^/,\s*]+/?)([,\s]+|$))*$",
        description="Web pages that may call this server, such as https://app.example.org, with "
        "commas between them.",
    )
    log_format: Literal["auto", "text", "json"] = Field(
        default="auto", description="By default text on a terminal, and JSON lines elsewhere."
    )
    drain_seconds: int = Field(
        default=25, ge=0, description="How long running requests may take after SIGTERM."
    )
    pairs: str | None = Field(
        default=None,
        description="Serve only these directions, such as en-de,de-fr, and pull any that are "
        "missing. By default, every stored route is served.",
    )
    device: DeviceChoice = Field(default="auto", description="Where the models run.")
    workers: int | None = Field(
        default=None,
        ge=1,
        description="Batches that run at once. By default, one for each usable core.",
    )
    packing: bool = Field(
        default=True,
        description="Run int8 models with packed weights on a CPU. Off leaves them to CTranslate2.",
    )
    model_memory_mib: int | None = Field(
        default=None,
        ge=1,
        description="Past this, the least recently used models are unloaded. By default, half of "
        "the memory that the process may use.",
    )
    cache_characters: int = Field(
        default=5_000_000,
        ge=0,
        description="Size of the cache of translated sentences and short requests. 0 turns it off.",
    )
    max_characters: int = Field(
        default=1_000_000, ge=1, description="The most text that one request may hold."
    )
    queue_seconds: float = Field(
        default=5,
        gt=0,
        description="Short requests get a 429 when they would take longer than this, at the pace "
        "that the server measures. Long ones may take twelve times as long.",
    )
    queue_characters: int = Field(
        default=1_000_000,
        ge=1,
        description="The most text that short requests may have waiting, whatever the pace.",
    )
    database_url: str | None = Field(
        default=None,
        pattern=r"^postgres(ql)?(\+psycopg)?://",
        repr=False,
        description="Such as postgresql://user:password@host/name, for replicas that share jobs "
        "and glossaries. By default they are kept in an SQLite file in the home folder.",
    )
    max_upload_mib: int = Field(
        default=256, ge=1, description="The most that the files of one request may weigh."
    )
    max_jobs: int = Field(
        default=100, ge=1, description="Unfinished jobs of one owner, before more get a 429."
    )
    job_storage_mib: int = Field(
        default=10_240, ge=1, description="Room for the files and translations of all jobs."
    )
    job_hours: float = Field(
        default=24, gt=0, le=10**6, description="How long a finished job is kept."
    )
    job_lease_seconds: float = Field(
        default=15,
        ge=1,
        description="How long a server may be silent before its files are taken up again.",
    )

    @classmethod
    def given(cls, **values: Any) -> Self:
        """Settings with these values, and the environment's or the defaults for those left None."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise InvalidInput(f"Bad setting. {describe(error)}.") from error

    @property
    def database(self) -> str | Path:
        return self.database_url or self.home / "dragoman.sqlite"

    @property
    def has_database(self) -> bool:
        """An SQLite file is made only for the first job, glossary or key."""
        return not isinstance(self.database, Path) or self.database.exists()

    @property
    def origins(self) -> list[str]:
        """As a browser spells them."""
        named = self.allowed_origins.lower().replace(",", " ").split()
        return [
            re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", one.rstrip("/"))
            for one in named
        ]

    @property
    def directions(self) -> list[Direction]:
        return [Direction.parse(pair) for pair in self.pairs.split(",")] if self.pairs else []
