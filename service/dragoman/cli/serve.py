"""`dragoman serve`."""

import inspect
from typing import Annotated, Any

import typer

from dragoman.settings import Settings

app = typer.Typer()


def serve(**flags: Any) -> None:
    """Run the HTTP service. With an empty store, it first fetches English, German and French.

    Example: dragoman serve --pairs en-de,de-fr --port 8000
    """
    from dragoman import allocator, logs
    from dragoman.cli.startup import ensure_routes
    from dragoman.http.app import create_app
    from dragoman.http.server import Server
    from dragoman.keys.exposure import check_exposure
    from dragoman.translator import Translator

    settings = Settings.given(**flags)
    logs.configure(settings.log_format)
    allocator.keep_trim()
    check_exposure(settings)
    ensure_routes(settings)
    with Translator(settings) as translator:
        Server(create_app(translator), settings).listen()


def _flag(name: str) -> inspect.Parameter:
    field = Settings.model_fields[name]
    default = None if field.default_factory else field.default
    option = typer.Option(
        help=field.description,
        envvar=f"DRAGOMAN_{name.upper()}",
        show_default=False if default is None else str(default),
    )
    optional: Any = field.annotation | None  # type: ignore[operator]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[optional, option]
    )


_flags = [_flag(name) for name in Settings.model_fields]
serve.__signature__ = inspect.Signature(_flags)  # type: ignore[attr-defined]
serve.__annotations__ = {flag.name: flag.annotation for flag in _flags}
app.command()(serve)
