"""SQLite or PostgreSQL. SQLAlchemy is slow to import, so only the submodules do."""

from dragoman_models.errors import DragomanError


class Unavailable(DragomanError):
    """The database cannot be reached or written. The same call may succeed later."""
