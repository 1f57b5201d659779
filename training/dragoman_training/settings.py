"""Settings from YAML and from the command line, on their way to a validated record."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from dragoman_models.errors import InvalidInput
from dragoman_models.records import Record, describe

Settings = TypeVar("Settings", bound=Record)


class _Loader(yaml.SafeLoader):
    """Takes `no` for Norwegian, not for false, and does not let a key hide an earlier one."""

    def construct_yaml_bool(self, node: yaml.ScalarNode) -> Any:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice", key.start_mark
                )
        return super().construct_mapping(node, deep)


_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_yaml_bool)


def parse_yaml(text: str, name: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise InvalidInput(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error


def merged(base: Any, changes: Any) -> Any:
    """Mappings are merged key by key. Anything else is replaced."""
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}


def changed(settings: Mapping[str, Any], assignments: Sequence[str]) -> dict[str, Any]:
    """Applies assignments like `vocabulary.size=8000`."""
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        if not (path and equals):
            raise InvalidInput(f"{assignment!r} sets nothing. Write it like name=value.")
        settings = assigned(settings, {path.strip(): parse_yaml(text, repr(assignment))})
    return dict(settings)


def assigned(settings: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """With new values at paths like `vocabulary.size`."""
    for path, change in values.items():
        for key in reversed(path.split(".")):
            change = {key: change}
        settings = merged(settings, change)
    return dict(settings)


def validated(kind: type[Settings], settings: Any, name: str = "") -> Settings:
    prefix = f"{name}: " if name else ""
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        findings = describe(error).replace("Value error, ", "")
        raise InvalidInput(prefix + findings.replace("valid tuple", "list like [a, b]")) from error
    except InvalidInput as error:
        raise InvalidInput(f"{prefix}{error}") from error
