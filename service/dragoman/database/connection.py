"""Transactions, on threads of their own so that no event loop waits for them."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import sqlalchemy as sa
from filelock import FileLock

from dragoman.database import Unavailable
from dragoman.database.migrations import upgrade
from dragoman_models.errors import InvalidInput

_THREADS = 5
_SQLITE_WAIT_SECONDS = 60
_CONNECT_SECONDS = 5


class Database:
    def __init__(self, location: Path | str) -> None:
        """Opens an SQLite file or a PostgreSQL URL, and brings its tables up to date."""
        self._engine = _sqlite(location) if isinstance(location, Path) else _postgresql(location)
        self._threads = ThreadPoolExecutor(_THREADS, "dragoman-database")
        try:
            with self.transaction(writes=True) as connection:
                upgrade(connection)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self, writes: bool = False) -> Iterator[sa.Connection]:
        """Blocks. On an event loop, use a method that is marked `reading` or `writing`."""
        try:
            with (
                self._engine.connect() as connection,
                connection.execution_options(writes=writes).begin(),
            ):
                yield connection
        except (sa.exc.IntegrityError, sa.exc.DataError):
            raise
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise Unavailable(
                f"The database failed: {cause}. Check its server and its disk, then try again."
            ) from error

    async def run(self, work: Callable[[sa.Connection], "Result"], writes: bool) -> "Result":
        def transact() -> Result:
            with self.transaction(writes) as connection:
                return work(connection)

        return await asyncio.wrap_future(self._threads.submit(transact))

    def close(self) -> None:
        self._threads.shutdown()
        self._engine.dispose()


class _Store(Protocol):
    database: Database


Store = TypeVar("Store", bound=_Store)
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")
_Blocking = Callable[Concatenate[Store, sa.Connection, Arguments], Result]
_Awaitable = Callable[Concatenate[Store, Arguments], Coroutine[Any, Any, Result]]


def reading(method: _Blocking[Store, Arguments, Result]) -> _Awaitable[Store, Arguments, Result]:
    """Makes a method that takes a connection into a coroutine that runs as one transaction."""
    return _transactional(method, writes=False)


def writing(method: _Blocking[Store, Arguments, Result]) -> _Awaitable[Store, Arguments, Result]:
    """As `reading`, for a method that changes rows."""
    return _transactional(method, writes=True)


def _transactional(
    method: _Blocking[Store, Arguments, Result], writes: bool
) -> _Awaitable[Store, Arguments, Result]:
    @wraps(method)
    async def call(store: Store, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await store.database.run(lambda db: method(store, db, *args, **kwargs), writes)

    return call


def now(connection: sa.Connection) -> float:
    """Unix time by the database's clock, so that replicas agree on when a lease runs out."""
    if connection.dialect.name == "sqlite":
        return time.time()
    clock = sa.extract("epoch", sa.func.clock_timestamp())
    return float(connection.execute(sa.select(clock)).scalar_one())


def _sqlite(path: Path) -> sa.Engine:
    # SQLite fails at once, whatever its timeout, if two connections switch a new file to WAL.
    opening = FileLock(f"{path}.lock", mode=0o600)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with opening:
            # Not `touch`: closing a file drops every lock that this process holds on it.
            if not path.exists():
                path.touch(mode=0o600)
    except OSError as error:
        raise Unavailable(f"Cannot create {path}: {error.strerror}. Set DRAGOMAN_HOME.") from error
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": None},
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, record: object) -> None:
        with opening:
            for pragma in (
                "auto_vacuum = FULL",
                "journal_mode = WAL",
                f"journal_size_limit = {2**24}",
                "foreign_keys = ON",
                "secure_delete = ON",
            ):
                connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A transaction that asked for the write lock only midway would fail instead of waiting.
        writes = connection.get_execution_options()["writes"]
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _postgresql(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(url).set(drivername="postgresql+psycopg")
        query = {"connect_timeout": str(_CONNECT_SECONDS), **parsed.query}
        return sa.create_engine(parsed.set(query=query), pool_pre_ping=True, hide_parameters=True)
    except ImportError as error:
        raise InvalidInput("PostgreSQL needs `pip install 'dragoman[postgres]'`.") from error
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInput(
            "The database URL is malformed. Write it like postgresql://user:password@host/name."
        ) from None
