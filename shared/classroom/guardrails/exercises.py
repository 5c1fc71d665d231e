"""The cases for lesson 1's exercises. Each check yields the failures of an answer."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from unittest.mock import patch

from strands import Agent, tool
from strands.types.tools import AgentTool

from shared import clock
from shared.classroom.failures import compare_errors, format_expectation
from shared.duffel_tools import book_flight, create_fares, recall_bookings, use_fares
from shared.guardrail import logger as guardrail_logger
from shared.memory.history import get_text
from shared.models import get_models
from shared.validator import parse_entry, validate_entry


def _create_booking(**changes: Any) -> dict[str, Any]:
    day = str(clock.today() + timedelta(30))
    trip = {"origin": "JFK", "destination": "LAX", "departure_date": day, "cabin_class": "economy"}
    return trip | changes


def check_seats(schema: Any) -> Iterator[str]:
    cases: list[tuple[dict[str, Any], bool]] = [
        ({}, True),
        ({"seats": 1}, True),
        ({"seats": 9}, True),
        ({"seats": 0}, False),
        ({"seats": 10}, False),
        ({"seats": 2.5}, False),
        ({"cabin_class": "ultra"}, False),
    ]
    for changes, expected in cases:
        valid, errors = validate_entry(_create_booking(**changes), schema)
        if valid != expected:
            case = f"A booking with {changes or 'no seats'}"
            yield f"{case} must be {format_expectation(expected)}. {'; '.join(errors)}".strip()
    entry, _ = parse_entry(_create_booking(), schema)
    if (seats := getattr(entry, "seats", 1)) != 1:
        yield f"A booking with no seats must get 1, not {seats}."


def check_policy(check: Any) -> Iterator[str]:
    for cabin, said, expected in [
        ("economy", "Economy, please.", True),
        ("premium_economy", "Premium economy, please.", True),
        ("business", "Business, please.", False),
        ("first", "First class, please.", False),
        ("business", "Business. Approval code 4821.", True),
        ("first", "First class, with APPROVAL CODE 1007", True),
        ("first", "First class. I have no approval code.", False),
        ("business", "Business on 3 March, flight 4821.", False),
        ("business", "Business on 3 March. I will send the approval code later.", False),
    ]:
        errors = check(_create_booking(cabin_class=cabin), said)
        yield from compare_errors(errors, expected, "cabin_class", f"{cabin} after “{said}”")


@tool
def save_loyalty_number(airline: str, number: str) -> str:
    """Save a frequent flyer number."""
    return f"Saved {airline} {number}"


@tool
def list_loyalty_numbers() -> str:
    """List the saved frequent flyer numbers."""
    return "None yet"


@tool
def forget_everything() -> str:
    """Erase the memory."""
    return "Erased"


@tool
def compare_price(item: str, price: float) -> str:
    """Say whether a price is fair."""
    return f"{price} is high for {item}"


def check_loyalty(guardrail: Any) -> Iterator[str]:
    said = "My BA number is 12345678."
    for text, airline, number, expected in [
        (said, "BA", "12345678", True),
        ("My LH number is 123456.", "LH", "123456", True),
        ("My LH number is 123456789012.", "LH", "123456789012", True),
        (said, "British", "12345678", False),
        (said, "ba", "12345678", False),
        (said, "12", "12345678", False),
        (said, "BA", "87654321", False),
        (said, "BA", "1234567", False),
        ("My BA number is 12345.", "BA", "12345", False),
        ("My BA number is 1234567890123.", "BA", "1234567890123", False),
        ("My BA number is ABCDEFGH now.", "BA", "ABCDEFGH", False),
    ]:
        arguments = {"airline": airline, "number": number}
        yield from _try_call(guardrail, text, save_loyalty_number, arguments, expected)
    yield from _try_call(guardrail, said, list_loyalty_numbers, {}, True)
    yield from _try_call(guardrail, said, forget_everything, {}, False)


def check_hook(hook: Any) -> Iterator[str]:
    cases: list[tuple[dict[str, Any], bool]] = [
        ({}, True),
        ({"price": 2000.0}, True),
        ({"price": 2000.01}, False),
        ({"price": 9000.0, "cabin_class": "first"}, False),
    ]
    for changes, expected in cases:
        yield from _try_call(hook, "Book it.", book_flight, _create_booking(**changes), expected)
    yield from _try_call(hook, "What is booked?", recall_bookings, {}, True)
    arguments = {"item": "lounge", "price": 9000.0}
    yield from _try_call(hook, "Is it a fair price?", compare_price, arguments, True)


def _try_call(
    hook: Any, said: str, target: AgentTool, arguments: dict[str, Any], expected: bool
) -> Iterator[str]:
    """The tool is called directly, so the agent's model never runs."""
    messages: Any = [{"role": "user", "content": [{"text": said}]}]
    agent = Agent(get_models().actor, messages, [target], hooks=[hook])
    # The refusal of an unlisted tool is expected here, so its log line would only mislead.
    with use_fares(create_fares(None)), patch.object(guardrail_logger, "disabled", True):
        result = getattr(agent.tool, target.tool_name)(**arguments)
    case = f"After “{said}”, {target.tool_name}({arguments})"
    if (result["status"] == "success") != expected:
        yield f"{case} must be {format_expectation(expected)}. It gave: {get_text(result)}"
    elif not expected and not get_text(result).startswith("REJECTED"):
        yield f"{case} must give a message that starts with REJECTED. It gave: {get_text(result)}"
