"""Run by Alembic, on the connection that `upgrade` was given."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="dragoman_version")
context.run_migrations()
