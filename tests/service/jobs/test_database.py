import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dragoman import Settings
from dragoman.database import tables
from dragoman.database.connection import Database
from dragoman.jobs.inputs import Input
from dragoman.jobs.leases import Leases
from dragoman.jobs.store import Jobs
from dragoman.jobs.translation import Order, TranslatedDocument
from dragoman.options import Options
from dragoman_models.errors import Conflict, InvalidInput


@pytest.fixture
def settings(database_url):
    return Settings(database_url=database_url)


@pytest.fixture
def database(settings):
    with closing(Database(settings.database)) as database:
        yield database


def test_the_migrations_build_the_schema_and_a_newer_one_is_refused(database, settings):
    with database.transaction(writes=True) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "dragoman_version"})
        assert compare_metadata(context, tables.metadata) == []
        connection.execute(sa.text("UPDATE dragoman_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer Dragoman"):
        Database(settings.database)


def test_replicas_may_start_together(settings):
    with ThreadPoolExecutor(4) as threads:
        databases = list(threads.map(Database, [settings.database] * 4))
    for database in databases:
        with closing(database), database.transaction() as connection:
            assert connection.execute(sa.select(tables.jobs)).all() == []


def test_a_worker_that_lost_its_lease_changes_nothing(database, settings):
    jobs, leases = Jobs(database, settings), Leases(database, settings)
    order = Order(targets=["de"], options=Options())

    async def scenario():
        job = await jobs.submit("me", [Input("a.txt", 2, lambda: b"Hi")], order)
        slow = await leases.claim([], [])
        assert await leases.claim([], []) is None
        with database.transaction(writes=True) as connection:
            connection.execute(tables.files.update().values(available_at=1))
        assert await leases.claim([slow], []) is None
        successor = await leases.claim([], [])
        assert await leases.renew({slow: 0.5, successor: 0.1}) == [slow]
        await leases.finish(slow, TranslatedDocument(b"stale", "en", None, 2, []))
        await leases.release(slow)
        assert (await jobs.get("me", job.id)).counts == {"running": 1}
        await leases.finish(successor, TranslatedDocument(b"fresh", "en", None, 2, []))
        await leases.fail(slow, "too late")
        return b"".join((await jobs.download("me", job.id)).pieces)

    assert asyncio.run(scenario()) == b"fresh"


def test_a_bad_url_is_refused_without_showing_its_password():
    with pytest.raises(InvalidInput, match="database_url") as refusal:
        Settings.given(database_url="mysql://me:hunter2@host/name")
    assert "hunter2" not in str(refusal.value)
