"""Check an entry against a schema, in plain Python: no model and no agent framework."""

import json
import reprlib
from contextlib import suppress
from datetime import date
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr, ValidationError
from pydantic_core import ErrorDetails, to_jsonable_python

MAX_ERRORS = 10  # the errors go into a prompt, so they must stay short


def validate_entry(
    data: object, schema: type[BaseModel], *, today: date | None = None
) -> tuple[bool, list[str]]:
    """Whether `data` may be stored, and if not, why. Never raises, whatever `data` is.

    Date rules use `today`, which defaults to the current date.
    """
    entry, errors = parse_entry(data, schema, today=today)
    return entry is not None, errors


def parse_entry(
    data: object, schema: type[BaseModel], *, today: date | None = None, forbid_extra: bool = False
) -> tuple[BaseModel | None, list[str]]:
    """The entry in canonical form ("jfk" becomes "JFK"), or None and the errors."""
    options: dict[str, Any] = {"context": {"today": today}, "by_name": True, "by_alias": True}
    try:
        if not isinstance(data, dict):
            return None, [f"the entry must be an object with fields, not {type(data).__name__}"]
        if forbid_extra and schema.model_config.get("extra") != "allow":
            options["extra"] = "forbid"
        try:
            return schema.model_validate(data, **options), []
        except ValidationError as error:
            # A strict schema takes a date or an enum as text only from JSON.
            with suppress(TypeError, ValueError, RecursionError):
                return schema.model_validate_json(json.dumps(data), **options), []
            problems = error.errors(include_url=False)[:MAX_ERRORS]
            return None, [_describe_error(problem, schema) for problem in problems]
    except Exception as error:
        # A check that cannot decide has not passed.
        return None, [f"the entry could not be checked ({type(error).__name__})"]


def dump_entry(entry: BaseModel, by_alias: bool = True) -> Any:
    """The entry as JSON data, with each secret's value in place of its mask."""

    def unmask_secrets(data: Any, original: Any) -> Any:
        match data, original:
            case _, Secret() | SecretStr() | SecretBytes():
                return to_jsonable_python(original.get_secret_value())
            case dict(), dict() if len(data) == len(original):
                items = zip(data.items(), original.values(), strict=True)
                return {key: unmask_secrets(item, source) for (key, item), source in items}
            case list(), list() | tuple() | set() | frozenset() if len(data) == len(original):
                return list(map(unmask_secrets, data, original, strict=True))
        return data

    return unmask_secrets(
        entry.model_dump(mode="json", by_alias=by_alias), entry.model_dump(by_alias=by_alias)
    )


def _describe_error(problem: ErrorDetails, schema: type[BaseModel]) -> str:
    """Name the field, what is allowed, and what was given."""
    field = ".".join(str(part)[:40] for part in problem["loc"])
    rule = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    match problem["type"]:
        case "missing":
            return f"{field} is missing"
        case "extra_forbidden" if len(problem["loc"]) == 1:
            return f"{field} is not a field (the fields are {', '.join(schema.model_fields)})"
        case _ if not field:
            return rule
    return f"{field} {rule}, not {_format_value(problem['input'])}"


def _format_value(value: object) -> str:
    try:
        return reprlib.repr(value)
    except Exception:  # repr may raise, as it does for a huge int
        return f"this {type(value).__name__}"
