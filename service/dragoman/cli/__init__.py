"""The `dragoman` command. A subcommand's module is imported only when it is called."""

import io
import sys
from difflib import get_close_matches
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from dragoman_models.errors import DragomanError, InvalidInput

_COMMANDS = {
    "serve": ("dragoman.cli.serve", "Run the HTTP service."),
    "translate": ("dragoman.cli.translate", "Translate text, standard input, files or folders."),
    "models": ("dragoman.cli.models", "Fetch, import, list and remove models."),
    "routes": ("dragoman.cli.routes", "Choose and tune the models that serve each direction."),
    "keys": ("dragoman.cli.keys", "Create, list and revoke API keys."),
    "adapt": ("dragoman_training.cli.adapt", "Fine-tune a model on your own translations."),
    "corpus": ("dragoman_training.cli.corpus", "Clean, select and synthesize training text."),
    "train": ("dragoman_training.cli.train", "Train a model."),
    "search": ("dragoman_training.cli.search", "Find good training settings by random search."),
    "export": ("dragoman_training.cli.export", "Put checkpoints into the store, ready to serve."),
    "evaluate": ("dragoman_training.cli.evaluate", "Score a route, a model or a file."),
    "recipe": ("dragoman_training.cli.recipe", "Go from raw text to served routes."),
}


class _LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """Only a name and a summary, which is all that the list in `--help` needs."""
        if cmd_name not in _COMMANDS:
            return None
        return TyperCommand(cmd_name, help=_COMMANDS[cmd_name][1])

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in _COMMANDS and (close := get_close_matches(args[0], _COMMANDS, 1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        name, listed, rest = super().resolve_command(ctx, args)
        if listed is None or name is None:
            return name, listed, rest
        subcommand: typer.Typer = import_module(_COMMANDS[name][0]).app
        subcommand._add_completion = False
        command = typer.main.get_command(subcommand)
        command.name = name
        return name, command, rest


app = typer.Typer(
    cls=_LazyCommands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"dragoman {version('dragoman')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A self-hosted translation service that also makes its own models.

    Example: dragoman translate "Good morning" --to de

    Models, routes and jobs are kept in DRAGOMAN_HOME, by default the user data folder.
    """


def main() -> None:
    """Exits with 2 for input that cannot be used, and with 1 for any other failure."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows would get a code page.
    try:
        app(prog_name="dragoman")
    except (DragomanError, OSError) as error:
        print(f"dragoman: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
