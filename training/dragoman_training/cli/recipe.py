"""`dragoman recipe`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import Progress, TaskID

from dragoman_models.errors import InvalidInput
from dragoman_training.cli.display import bars

if TYPE_CHECKING:
    from dragoman_training.recipes.recipe import Recipe
    from dragoman_training.recipes.resources import Share
    from dragoman_training.recipes.workspace import Workspace

app = typer.Typer(no_args_is_help=True, help="Go from raw text to served routes.")

RecipeName = Annotated[str, typer.Argument(help="A YAML file, or a name from `recipe list`.")]
Changes = Annotated[list[str] | None, typer.Option("--set", help="A parameter, like name=value.")]
Cores = Annotated[int | None, typer.Option(min=1, help="At most. Default: all.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check it, and list its stages.")]


@app.command()
def run(
    recipe: RecipeName,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The run's folder. Default: runs/RECIPE.")
    ] = None,
    data: Annotated[Path | None, typer.Option(help="The text, in place of a download.")] = None,
    changes: Changes = None,
    cores: Cores = None,
    dry_run: DryRun = False,
) -> None:
    """Run the stages that are out of date. After an interruption, run it again to resume.

    Example: dragoman recipe run quickstart --out runs/quickstart
    """
    from dragoman_models.routes import RouteStore
    from dragoman_models.store import ModelStore, default_home
    from dragoman_training.recipes.recipe import find_recipe, literal, read_recipe
    from dragoman_training.recipes.workspace import Workspace

    if data and not data.exists():
        raise InvalidInput(f"{data} does not exist. Give --data the folder of the text.")
    path = find_recipe(recipe)
    workspace = Workspace(out or Path("runs", path.stem), RouteStore(ModelStore(default_home())))
    given = {"parameters": {"data": literal(str(data))}} if data else {}
    carry_out(read_recipe(path, changes or (), given), workspace, cores, dry_run)


def carry_out(
    recipe: "Recipe", workspace: "Workspace", cores: int | None, dry_run: bool
) -> list[str]:
    """Prints the report, or what is to do. Returns the names of the stages."""
    from dragoman_training.corpus.report import markdown_table
    from dragoman_training.recipes import runner
    from dragoman_training.recipes.recipe import plan
    from dragoman_training.recipes.resources import Share
    from dragoman_training.recipes.stages import KINDS

    steps = plan(recipe, workspace.folder, KINDS)
    if dry_run:
        done = runner.up_to_date(steps, workspace)
        states = {step.name: "up to date" if step.name in done else "to do" for step in steps}
        rows = [[s.name, s.kind, _some(sorted(s.needs)), states[s.name]] for s in steps]
        print(markdown_table(["Stage", "Kind", "Needs", "State"], rows))
    else:
        with bars() as display:
            report = runner.run(steps, workspace, Share.whole_machine(cores), _Display(display))
        print(f"\n{report}\n\nThis report is in {workspace.folder / runner.REPORT_FILE}.")
    return [step.name for step in steps]


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"


@app.command("list")
def list_recipes(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the recipes that come with Dragoman.

    Example: dragoman recipe list
    """
    from dragoman_training.recipes.recipe import describe_recipe, shipped_recipes

    recipes = {name: describe_recipe(path) for name, path in shipped_recipes().items()}
    lines = (f"{name}: {description}" for name, description in recipes.items())
    print(json.dumps(recipes, indent=2) if as_json else "\n".join(lines))


@app.command()
def show(recipe: RecipeName) -> None:
    """Print a recipe, to read it or to start your own from it.

    Example: dragoman recipe show quickstart > mine.yaml
    """
    from dragoman_training.recipes.recipe import find_recipe

    typer.echo(find_recipe(recipe).read_bytes(), nl=False)


class _Display:
    def __init__(self, display: Progress) -> None:
        self._display = display
        self._tasks: dict[str, TaskID] = {}

    def started(self, stage: str, share: "Share") -> None:
        self._display.console.print(f"{stage} starts on {share}", soft_wrap=True)
        self._tasks[stage] = self._display.add_task(stage, total=None)

    def advanced(self, stage: str, done: float, total: float, activity: str) -> None:
        task, text = self._tasks[stage], f"{stage}: {activity}"
        self._display.update(task, completed=done, total=total or None, description=text)

    def ended(self, stage: str, how: str) -> None:
        if stage in self._tasks:
            self._display.remove_task(self._tasks.pop(stage))
        self._display.console.print(f"{stage} {how}", soft_wrap=True)
