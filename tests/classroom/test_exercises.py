"""Each check refuses wrong answers. The solutions notebooks show that it accepts a right one."""

import json
import re

import pytest
from pydantic import Field, create_model
from strands.hooks import BeforeToolCallEvent

from shared import FLIGHT_SCHEMA, MemoryGuardrailHook
from shared.classroom.exercises import list_failures


def create_seats(annotation=int, default=1, **limits):
    return create_model(
        "Seats", __base__=FLIGHT_SCHEMA, seats=(annotation, Field(default, **limits))
    )


def create_policy(pattern, cabins=("business", "first")):
    return lambda entry, said: (
        ["cabin_class"] * (entry["cabin_class"] in cabins and not re.search(pattern, said))
    )


def create_price_hook(is_over, message="REJECTED: price", tool_name="book_flight"):
    def limit_price(event: BeforeToolCallEvent):
        if tool_name in event.tool_use["name"] and is_over(event.tool_use["input"].get("price", 0)):
            event.cancel_tool = message

    return limit_price


def create_loyalty(airline="^[A-Z]{2}$", number="^[0-9]{6,12}$", split=r"\w+", listed=("list",)):
    def check_number(entry, said):
        return [] if entry["number"] in (re.findall(split, said) if split else said) else ["number"]

    fields = {"airline": (str, Field(pattern=airline)), "number": (str, Field(pattern=number))}
    names = {"list": "list_loyalty_numbers", "forget": "forget_everything"}
    schemas = {"save_loyalty_number": create_model("Loyalty", **fields)}
    return MemoryGuardrailHook(schemas, map(names.get, listed), [check_number])


@pytest.mark.parametrize(
    ("name", "create_answer", "fault"),
    [
        ("seats", lambda: create_seats(), "'seats': 10"),
        ("seats", lambda: create_seats(default=5, ge=1, le=9), "must get 1, not 5"),
        ("seats", lambda: create_seats(default=..., ge=1, le=9), "seats is missing"),
        ("seats", lambda: create_seats(float, ge=1, le=9), "2.5"),
        ("hook", lambda: create_price_hook(lambda price: price >= 2000), "It gave: REJECTED: price"),
        ("hook", lambda: create_price_hook(lambda price: price > 2000, "No"), "starts with REJECTED"),
        ("hook", lambda: create_price_hook(lambda price: price > 2000, tool_name=""), "compare_price"),
        ("policy", lambda: create_policy(r"\d"), "flight 4821"),
        ("policy", lambda: create_policy(r"(?i)approval code"), "no approval code"),
        ("policy", lambda: create_policy(r"approval code \d"), "APPROVAL CODE"),
        ("policy", lambda: create_policy(r"(?i)approval code \d", ["first"]), "Business, please"),
        ("loyalty", lambda: create_loyalty(split=None), "'1234567'"),
        ("loyalty", lambda: create_loyalty(number="^.{6,12}$"), "ABCDEFGH"),
        ("loyalty", lambda: create_loyalty(number="^[0-9]+$"), "'12345'"),
        ("loyalty", lambda: create_loyalty(airline="^.{2}$"), "'ba'"),
        ("loyalty", lambda: create_loyalty(listed=()), "It gave: REJECTED: this tool is not"),
        ("loyalty", lambda: create_loyalty(listed=("list", "forget")), "forget_everything"),
        ("order", lambda: lambda d: ["end_date"] * (d["end_date"] < d["start_date"]), "TypeError"),
        ("order", lambda: lambda d: [], "2026-02-28 must be rejected"),
        ("order", lambda: lambda d: ["end_date"], "2026-03-01 must be accepted"),
        ("verdict", lambda: lambda reply: json.loads(reply)["approved"], "The total is wrong"),
        ("verdict", lambda: lambda reply: '"approved": true' in reply, '"feedb must give False'),
        ("verdict", lambda: lambda reply: False, "must give True"),
        ("invoice", lambda: lambda d: ["total"] * (sum(d["lines"]) != d["total"]), "the lines' sum"),
        ("invoice", lambda: lambda d: [], "350.01 must be rejected"),
    ],
)  # fmt: skip
def test_a_wrong_answer_gets_its_failure_message(name, create_answer, fault):
    assert fault in " ".join(list_failures(name, create_answer()))


@pytest.mark.parametrize("name", ["policy", "order", "invoice"])
def test_a_check_that_returns_nothing_is_told_to_return_a_list(name):
    faults = list_failures(name, lambda *_: None)
    assert faults
    assert all("return a list" in fault for fault in faults)
