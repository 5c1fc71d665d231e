"""Convert a validated entry back to a tool's arguments, with none dropped, masked or renamed."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import AliasChoices, BaseModel, Secret, SecretBytes, SecretStr
from pydantic.fields import FieldInfo

from shared.validator import dump_entry


def build_arguments(
    entry: BaseModel, given: dict[str, Any], parameters: dict[str, Any]
) -> dict[str, Any]:
    """`parameters` is the tool's JSON Schema properties. The schema's defaults are included."""
    arguments = _restore_keys(entry, dump_entry(entry, by_alias=False), given, parameters)

    def is_needed(key: str) -> bool:
        has_other_default = parameters.get(key, {}).get("default") is not None
        return key in parameters and (arguments[key] is not None or has_other_default)

    return {key: value for key, value in arguments.items() if key in given or is_needed(key)}


def list_secret_names(schema: type[BaseModel], depth: int = 5) -> set[str]:
    """The keys of the fields that have one of Pydantic's secret types, nested models included."""
    names = set()
    for name, info in schema.model_fields.items():
        for each in _flatten_types(info.annotation):
            if issubclass(each, Secret | SecretStr | SecretBytes):
                names.update(_list_keys(name, info))
            elif depth and issubclass(each, BaseModel):
                names |= list_secret_names(each, depth - 1)
    return names


def _restore_keys(value: Any, dumped: Any, given: Any, parameters: Any = ()) -> Any:
    if isinstance(value, list | tuple) and isinstance(given, list) and len(value) == len(given):
        return list(map(_restore_keys, value, dumped, given, strict=True))
    if not (isinstance(value, BaseModel) and isinstance(dumped, dict) and isinstance(given, dict)):
        return dumped
    restored = {key: dumped[key] for key in value.model_extra or ()}
    for name, info in type(value).model_fields.items():
        keys = _list_keys(name, info)
        key = next((k for source in (given, parameters) for k in keys if k in source), keys[0])
        # A field with exclude=True is not in the dump, and was checked all the same.
        item = dumped.get(name, given.get(key))
        restored[key] = _restore_keys(getattr(value, name), item, given.get(key))
    return restored


def _list_keys(name: str, info: FieldInfo) -> list[str]:
    alias = info.validation_alias
    aliases = alias.choices if isinstance(alias, AliasChoices) else [alias]
    return [*(each for each in aliases if isinstance(each, str)), name]


def _flatten_types(annotation: Any) -> Iterator[type]:
    if isinstance(origin := get_origin(annotation) or annotation, type):
        yield origin
    for argument in get_args(annotation):
        yield from _flatten_types(argument)
