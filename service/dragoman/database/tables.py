"""The schema. A change here needs a migration, and a test holds the two equal."""

import re
import secrets

import sqlalchemy as sa

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Text(sa.TypeDecorator[str]):
    """Takes any string, although PostgreSQL refuses NUL and no driver encodes a lone surrogate."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


def new_id() -> str:
    return secrets.token_hex(16)


def _job_id() -> sa.Column[str]:
    return sa.Column("job_id", Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


metadata = sa.MetaData()

# Times are Unix seconds. Whoever changes a job's files first locks its row here.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("owner", Text, nullable=False, index=True),
    sa.Column("targets", sa.JSON, nullable=False),
    sa.Column("zipped", sa.Boolean, nullable=False),
    sa.Column("reserved_bytes", sa.BigInteger, nullable=False),
    sa.Column("cancelled", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("served_at", sa.Double, nullable=False, default=0),
    sa.Column("worked_seconds", sa.Double, nullable=False, default=0),
    sa.Column("finished_at", sa.Double),
    sa.Column("expires_at", sa.Double, index=True),
    # A secret by which the translation can be fetched without a key.
    sa.Column("link", Text, index=True),
)

# One row for each file and target.
files = sa.Table(
    "job_files",
    metadata,
    _job_id(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("path", Text, nullable=False),
    sa.Column("input", Text, nullable=False),
    sa.Column("input_bytes", sa.BigInteger, nullable=False),
    sa.Column("target", Text, nullable=False),
    sa.Column("status", Text, nullable=False),
    sa.Column("weight", sa.Double, nullable=False),
    sa.Column("progress", sa.Double, nullable=False, default=0),
    sa.Column("lease", Text, nullable=False, default=""),
    # When a worker may take it: 0 if queued, the lease's end if running, and null once it is over.
    sa.Column("available_at", sa.Double),
    sa.Column("crashes", sa.Integer, nullable=False, default=0),
    sa.Column("charged", sa.Boolean, nullable=False, default=False),
    sa.Column("source", Text),
    sa.Column("route", Text),
    sa.Column("characters", sa.BigInteger),
    sa.Column("output_bytes", sa.BigInteger),
    sa.Column("warnings", sa.JSON, nullable=False, default=[]),
    sa.Column("error", Text),
)
_is_open = files.c.available_at.is_not(None)
sa.Index(
    "ix_job_files_open",
    files.c.job_id,
    files.c.number,
    sqlite_where=_is_open,
    postgresql_where=_is_open,
)

# A job's options, inputs, checkpoints and outputs, in pieces that can be streamed.
blobs = sa.Table(
    "job_blobs",
    metadata,
    _job_id(),
    sa.Column("folder", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("piece", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

glossaries = sa.Table(
    "glossaries",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("owner", Text, nullable=False, index=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("content", Text, nullable=False),
)

keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("name", Text, nullable=False, unique=True),
    sa.Column("digest", Text, nullable=False),
    sa.Column("scope", Text, nullable=False),
    sa.Column("requests_per_minute", sa.BigInteger),
    sa.Column("characters_per_month", sa.BigInteger),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("revoked_at", sa.Double),
)

# Characters under a month such as 2027-01, and requests under a minute such as 2027-01-31 09:30.
usage = sa.Table(
    "key_usage",
    metadata,
    sa.Column("key_id", Text, primary_key=True),
    sa.Column("period", Text, primary_key=True),
    sa.Column("amount", sa.BigInteger, nullable=False),
)
