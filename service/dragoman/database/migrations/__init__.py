"""Alembic revisions, named `NNNN_subject.py`. The newest number is the data's format version."""

from pathlib import Path

import sqlalchemy as sa

from dragoman_models.errors import Conflict

_FOLDER = Path(__file__).parent
_ADVISORY_LOCK = int.from_bytes(b"dragoman")


def upgrade(connection: sa.Connection) -> None:
    """Within the caller's transaction, so that replicas may start together and die at any time."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    known = sorted(script.name[:4] for script in _FOLDER.glob("versions/[0-9]*.py"))
    current = None
    if sa.inspect(connection).has_table("dragoman_version"):
        current = connection.scalar(sa.text("SELECT version_num FROM dragoman_version"))
    if current not in (None, *known):
        raise Conflict(f"A newer Dragoman wrote the database (format {current}). Upgrade this one.")
    if current != known[-1]:
        # Only now, since most starts have nothing to migrate.
        from alembic import command, config

        setup = config.Config(attributes={"connection": connection})
        setup.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
        command.upgrade(setup, "head")
