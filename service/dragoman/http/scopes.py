"""Reads a request straight from its ASGI scope, for the code that every request passes."""

from starlette.types import Scope


def path_of(scope: Scope) -> str:
    """As the router sees it, without the prefix that the application is mounted under."""
    path: str = scope["path"]
    root = scope.get("root_path")
    return path.removeprefix(root) if root and path.startswith(f"{root}/") else path


def header(scope: Scope, name: bytes) -> str | None:
    """The first of that name, which is in lower case."""
    for found, value in scope["headers"]:
        if found == name:
            return str(value, "latin-1")
    return None
