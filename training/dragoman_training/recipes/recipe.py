"""A recipe's YAML, expanded into validated steps."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from dragoman_models.errors import InvalidInput, NotFound
from dragoman_models.languages import Direction
from dragoman_models.records import Record
from dragoman_models.text_files import decode
from dragoman_training.recipes.stage import Stage
from dragoman_training.settings import changed, merged, parse_yaml, validated

_SHIPPED = Path(__file__).parent
_REFERENCE = re.compile(r"\$\{([^${}]+)\}")
_DOLLAR = "\0"  # Stands in for a dollar sign that starts no reference. No path can hold it.
_STAGE_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,99}")


class StageEntry(Record):
    """Its one other key is the kind of stage, and holds the settings."""

    model_config = ConfigDict(extra="allow")

    each: dict[str, list[Any] | PositiveInt] | list[dict[str, Any]] = Field(
        default_factory=dict, alias="for"
    )
    """A stage for every combination of the lists' values, or for every mapping of the list. A
    number stands for the list that counts up to it."""
    cores: PositiveInt | Literal["all"] | None = None
    """By default, stages that can start share the free cores."""

    @field_validator("each", mode="wrap")
    @classmethod
    def _is_a_loop(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError as error:  # It would list every branch of the union.
            raise ValueError(
                f"each variable takes a list like [a, b] or a count from 1, unlike in {given}"
            ) from error

    def variables(self) -> list[dict[str, Any]]:
        if isinstance(self.each, list):
            return self.each
        lists = (range(1, one + 1) if isinstance(one, int) else one for one in self.each.values())
        return [dict(zip(self.each, row, strict=True)) for row in product(*lists)]


class Recipe(Record):
    format_version: Literal[1] = 1
    description: str = ""
    parameters: dict[str, Any] = Field(default_factory=dict)
    """One that is named like a stage takes its place, and one that is null must be given."""
    stages: dict[str, dict[str, Any] | None] = Field(min_length=1)
    """Null takes away a stage of the recipe that this one extends."""


@dataclass(frozen=True)
class Step:
    name: str
    kind: str
    stage: Stage
    needs: frozenset[str] = frozenset()
    cores: int | Literal["all"] | None = None


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.yaml"))}


def find_recipe(name: str, beside: Path = Path()) -> Path:
    path = beside / name if (beside / name).is_file() else shipped_recipes().get(name)
    if path is None:
        raise NotFound(f"{name} is neither a file nor one of: {', '.join(shipped_recipes())}.")
    return path


def literal(value: Any) -> Any:
    """For a parameter that is to be taken as it is, even if it has a `${...}` in it."""
    return value.replace("$", _DOLLAR) if isinstance(value, str) else value


def read_recipe(
    path: Path, assignments: Sequence[str] = (), changes: Mapping[str, Any] | None = None
) -> Recipe:
    """`changes` are merged into the recipe, and then `assignments` into its parameters."""
    written = validated(Recipe, _with_ancestors(path), str(path))
    recipe = validated(Recipe, merged(written.model_dump(), changes or {}), str(path))
    parameters = changed(recipe.parameters, assignments)
    for name, value in parameters.items():
        if name not in written.parameters and name not in written.stages:
            known = ", ".join(written.parameters) or "none"
            raise InvalidInput(f"{path.stem} has no parameter {name!r}. It has: {known}.")
        if value is None:
            raise InvalidInput(f"{path.stem} needs a value for {name!r}. Use --set {name}=...")
    _check_are_read(parameters, recipe.parameters, "", f"{written} {recipe}")
    return recipe.model_copy(update={"parameters": parameters})


def _check_are_read(given: Any, known: Any, path: str, recipe: str) -> None:
    """A new key is checked by the stage that takes its mapping whole. Any other would be lost."""
    is_passed_on = path and (f"${{{path}}}" in recipe or f"${{{path}.${{" in recipe)
    if is_passed_on or not (isinstance(given, dict) and isinstance(known, dict)):
        return
    for key, value in given.items():
        if path and key not in known:
            raise InvalidInput(f"{path} has no part {key!r}. It has: {', '.join(known)}.")
        _check_are_read(value, known.get(key), f"{path}.{key}" if path else key, recipe)


def describe_recipe(path: Path) -> str:
    return validated(Recipe, _with_ancestors(path), str(path)).description.strip()


def _with_ancestors(path: Path, descendants: tuple[Path, ...] = ()) -> Any:
    if path.resolve() in descendants:
        raise InvalidInput(f"{path} extends itself.")
    content = parse_yaml(decode(path.read_bytes(), str(path)), str(path))
    if not isinstance(content, dict) or "extends" not in content:
        return content
    parent = find_recipe(str(content.pop("extends")), path.parent)
    return merged(_with_ancestors(parent, (*descendants, path.resolve())), content)


def plan(recipe: Recipe, folder: Path, kinds: Mapping[str, type[Stage]]) -> list[Step]:
    """Each step after those that it needs. A stage's name stands for its folder in `folder`."""
    entries: dict[str, tuple[StageEntry, dict[str, Any]]] = {}
    for name, entry, values in _expanded(recipe):
        if name in entries or not _STAGE_NAME.fullmatch(name):
            raise InvalidInput(f"Stage {name!r} needs a name of its own, in letters, digits and -.")
        if name not in recipe.parameters:
            entries[name] = entry, values
    steps = {}
    for name, (entry, values) in entries.items():
        extras = entry.model_extra or {}
        if len(extras) != 1 or not extras.keys() <= kinds.keys():
            raise InvalidInput(
                f"Stage {name} must have one of {', '.join(kinds)}, "
                f"but has {', '.join(extras) or 'none'}."
            )
        ((kind, settings),) = extras.items()
        scope = _Scope(name, values, {other: folder / other for other in entries if other != name})
        stage = validated(kinds[kind], scope.fill(settings or {}), f"Stage {name}")
        steps[name] = Step(name, kind, stage, frozenset(scope.used), entry.cores)
    for step in steps.values():
        _check_products(step, {str(folder / name): steps[name] for name in step.needs}, kinds)
    try:
        order = TopologicalSorter({name: sorted(step.needs) for name, step in steps.items()})
        return [steps[name] for name in order.static_order()]
    except CycleError as error:
        raise InvalidInput(f"Stages wait for each other: {', '.join(error.args[1])}.") from error


def _check_products(
    step: Step, needs: Mapping[str, Step], kinds: Mapping[str, type[Stage]]
) -> None:
    """`needs` is by folder. A mix-up would otherwise come out only after the training."""
    for wanted, entries in step.stage.draws_on().items():
        for other in filter(None, map(needs.get, entries)):
            if other.stage.stores != wanted:
                able = " or ".join(name for name, kind in kinds.items() if kind.stores == wanted)
                raise InvalidInput(
                    f"Stage {step.name} takes {wanted} from {other.name}, which stores none. "
                    f"Name a stage of the kind {able}."
                )


def _expanded(recipe: Recipe) -> Iterator[tuple[str, StageEntry, dict[str, Any]]]:
    for pattern, content in recipe.stages.items():
        if content is None:
            continue
        scope = _Scope(pattern, recipe.parameters)
        own = {key: scope.fill(content[key]) for key in ("for", "cores") if key in content}
        entry = validated(StageEntry, content | own, f"Stage {pattern}")
        for variables in entry.variables():
            values = recipe.parameters | variables
            yield str(_Scope(pattern, values).fill(pattern)), entry, values


def _with_dollars(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_dollars(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_dollars, value))
    return value.replace(_DOLLAR, "$") if isinstance(value, str) else value


@dataclass
class _Scope:
    """Fills in `${...}`, and notes which stages were named."""

    stage: str
    values: Mapping[str, Any]
    folders: Mapping[str, Path] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)

    def fill(self, value: Any) -> Any:
        try:
            return _with_dollars(self._fill(value))
        except RecursionError as error:
            raise InvalidInput(f"Stage {self.stage} has a value that contains itself.") from error

    def _fill(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._fill(item) for key, item in value.items()}
        if isinstance(value, list):
            filled = [(item, self._fill(item)) for item in value]
            # A reference to a list, within a list, is spliced in.
            spliced = (
                new if isinstance(old, str) and isinstance(new, list) else [new]
                for old, new in filled
            )
            return [item for items in spliced for item in items]
        if not isinstance(value, str) or not (inner := _REFERENCE.search(value)):
            return value
        found = self._look_up(inner[1])
        if inner[0] == value:
            return self._fill(found)
        if isinstance(found, list | dict):
            raise InvalidInput(f"Stage {self.stage}: {inner[0]} cannot be part of a longer text.")
        return self._fill(f"{value[: inner.start()]}{found}{value[inner.end() :]}")

    def _look_up(self, reference: str) -> Any:
        name, *keys = reference.strip().split(".")
        if name in self.values:
            value = self.values[name]
            for key in keys:
                value = self._part(value, key, reference)
            return value
        wanted, _, unwanted = map(str.strip, reference.partition(" except "))
        stages = [
            stage
            for stage in self.folders
            if fnmatchcase(stage, wanted) and not fnmatchcase(stage, unwanted)
        ]
        if not stages:
            raise InvalidInput(f"Stage {self.stage}: ${{{reference}}} is no parameter or stage.")
        self.used.update(stages)
        folders = [literal(str(self.folders[stage])) for stage in stages]
        return folders[0] if stages == [name] else folders

    def _part(self, value: Any, key: str, reference: str) -> Any:
        if isinstance(value, dict) and key in value:
            return value[key]
        if isinstance(value, int) and key == "previous":
            return value - 1
        if isinstance(value, str) and key in ("source", "target", "reversed"):
            with suppress(InvalidInput):
                return str(getattr(Direction.parse(value), key))
        raise InvalidInput(f"Stage {self.stage}: ${{{reference}}} has no part {key!r}.")
