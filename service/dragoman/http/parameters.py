"""For the protocols whose clients send the same parameters as JSON, as a form or in the query."""

import re
from typing import Any, ClassVar, Self

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError, model_validator

from dragoman.http.scopes import header

_NESTED = re.compile(r"(\w+)\[(\d+)]\.(\w+)")


class Parameters(BaseModel):
    """Those that are unknown, empty or null count as not sent."""

    repeated: ClassVar[tuple[str, ...]] = ()
    """The names whose values a form may repeat. Of any other, the first counts."""

    @classmethod
    async def of(cls, request: Request) -> Self:
        try:
            is_json = "json" in (header(request.scope, b"content-type") or "")
            if is_json and (body := await request.body()):
                return cls.model_validate_json(body)
            # The size of the whole body is limited already.
            form = await request.form(max_files=0, max_fields=20_000, max_part_size=2**40)
            pairs = [*request.query_params.multi_items(), *form.multi_items()]
            lists = {name: [value for key, value in pairs if key == name] for name in cls.repeated}
            return cls.model_validate(dict(reversed(pairs)) | lists | _nested(pairs))
        except ValidationError as error:
            findings = [one | {"loc": ("body", *one["loc"][:1])} for one in error.errors()]
            raise RequestValidationError(findings) from None

    @classmethod
    def documented(cls, **example: Any) -> dict[str, Any]:
        """For `openapi_extra`, since FastAPI does not see what a handler reads by itself."""
        body = {"schema": cls.model_json_schema(), "example": example}
        return {"requestBody": {"content": {"application/json": body}}}

    @model_validator(mode="before")
    @classmethod
    def _without_empty(cls, values: object) -> object:
        if not isinstance(values, dict):
            return values
        return {name: value for name, value in values.items() if value not in (None, "", [])}


def _nested(pairs: list[tuple[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """Lists of objects, which a form spells like `dictionaries[0].source_lang`."""
    lists: dict[str, dict[str, dict[str, Any]]] = {}
    for key, value in pairs:
        if match := _NESTED.fullmatch(key):
            name, index, field = match.groups()
            lists.setdefault(name, {}).setdefault(index, {}).setdefault(field, value)
    return {name: list(items.values()) for name, items in lists.items()}
