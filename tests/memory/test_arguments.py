from datetime import date

import pytest
from pydantic import BaseModel, Field, SecretStr
from strands import Agent, tool

from shared import MemoryGuardrailHook
from tests.scripted import ScriptedModel, get_result_texts

GIVEN = {"text": "a", "scope": "private"}


class Omitted(BaseModel):
    text: str


class Aliased(Omitted):
    area: str = Field(alias="scope")


class Defaulted(Omitted):
    scope: str = "private"


class Masked(Omitted):
    scope: SecretStr


class Strict(BaseModel, strict=True):
    text: date
    scope: str


@tool
def save_note(text: str, scope: str = "team") -> str:
    """Save a note."""
    return f"{text} in {scope}"


@pytest.mark.parametrize(
    ("schema", "given", "expected"),
    [
        (Omitted, GIVEN, "REJECTED: scope is not a field"),
        (Aliased, GIVEN, "a in private"),
        (Defaulted, {"text": "a"}, "a in private"),
        (Masked, GIVEN, "a in private"),
        (Strict, GIVEN | {"text": "2027-03-01"}, "2027-03-01 in private"),
    ],
)
def test_the_tool_gets_all_that_was_checked(schema, given, expected):
    model, hook = (
        ScriptedModel([("save_note", given)], "Done."),
        MemoryGuardrailHook({"save_note": schema}),
    )
    agent = Agent(model, tools=[save_note], hooks=[hook], callback_handler=None)
    agent("Save it.")
    assert get_result_texts(agent)[0].startswith(expected)
