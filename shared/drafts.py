"""Parse an actor's reply against a schema, and merge a partial repair into the last draft."""

from dataclasses import dataclass, field
from json import dumps
from typing import Any

from pydantic import AliasChoices, BaseModel, ValidationError, create_model

from shared.models.completion import Reply
from shared.parsing.replies import find_json_values
from shared.validator import dump_entry


@dataclass(frozen=True)
class Draft:
    value: Any  # JSON data if it fits the schema, and else the reply's text
    issues: list[str] = field(default_factory=list)
    raw: Any = None  # the JSON as the model wrote it, with its validation aliases


def parse_draft(reply: Reply, schema: type[BaseModel] | None, kept: dict[str, Any]) -> Draft:
    """`kept` holds the raw fields of the last draft that the reply may not change."""
    if not reply.complete or not reply.text.strip():
        return Draft(reply.text, ["The draft was cut off or empty. Give a shorter, whole one."])
    if schema is None:
        return Draft(reply.text)
    issues = ["The draft is not JSON."]
    for value in reversed(list(find_json_values(reply.text))):  # a correction follows its error
        is_wrapped = isinstance(value, list) and len(value) == 1
        for raw in (value, value[0]) if is_wrapped else (value,):
            raw = raw | kept if isinstance(raw, dict) else raw
            try:
                return Draft(dump_entry(schema.model_validate_json(dumps(raw))), [], raw)
            except ValidationError as error:
                problems = error.errors()
                issues = [
                    f"{'.'.join(map(str, e['loc'])) or 'draft'}: {e['msg']}" for e in problems
                ]
        if isinstance(value, dict):
            break
    return Draft(reply.text, issues)


def plan_repair(
    schema: type[BaseModel], raw: dict[str, Any], failed: set[str]
) -> tuple[type[BaseModel], dict[str, Any]]:
    """The schema of the `failed` fields, and the raw fields to keep.

    If a name in `failed` is not a field of `schema`, the whole draft may change.
    """
    fields: dict[str, Any] = {}
    failed_keys: set[Any] = set()
    for name, info in schema.model_fields.items():
        alias = info.validation_alias
        aliases = alias.choices if isinstance(alias, AliasChoices) else [alias]
        if not all(isinstance(each, str | None) for each in aliases):
            return schema, {}  # several fields may share the first key of an AliasPath
        if (keys := {name, info.serialization_alias, *aliases}) & failed:
            fields[name] = (info.annotation, info)
            failed_keys |= keys
    if not failed <= failed_keys:
        return schema, {}
    kept = {key: value for key, value in raw.items() if key not in failed_keys}
    return create_model(schema.__name__, **fields), kept
