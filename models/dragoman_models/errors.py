"""Failures that a user can act on. Each message names the cause and the remedy."""


class DragomanError(Exception):
    """Shown as one line by the command line, and as an error body over HTTP."""


class InvalidInput(DragomanError):
    """A request, file or setting that cannot be used as it is."""


class TooLarge(InvalidInput):
    """Input past a stated limit."""


class NotFound(DragomanError):
    """No such model, route, job or glossary."""


class Conflict(DragomanError):
    """The request is sound, but the present state forbids it."""


class Overloaded(DragomanError):
    """The queues are full; the same request may succeed shortly."""


class ModelError(DragomanError):
    """A model could not be fetched, converted, loaded or run."""
