"""The travel agent in each arm. Tools, executor, storage and trimming are the same in all."""

from pathlib import Path
from typing import Any

from strands import Agent
from strands.context_manager import ContextManagerConfig, Offload
from strands.hooks import BeforeToolCallEvent
from strands.models import Model
from strands.storage import LocalFileStorage
from strands.tools.executors import SequentialToolExecutor

from shared import (
    FLIGHT_SCHEMA,
    MemoryGuardrailHook,
    create_session,
    fare_matches_duffel,
    follows_from_request,
    validate_entry,
)
from shared.classroom.guardrails.travel import RULES, build_system_prompt
from shared.duffel_tools import book_flight, recall_bookings

ARMS = ("no guard", "better prompt", "plain hook", "guardrail")
KEPT_MESSAGES = 8  # two exchanges, so that a traveller can still correct the last one


def check_booking(event: BeforeToolCallEvent) -> None:
    if event.tool_use["name"] == "book_flight":
        valid, errors = validate_entry(event.tool_use["input"], FLIGHT_SCHEMA)
        if not valid:
            event.cancel_tool = f"REJECTED: {'; '.join(errors)}. Ask the user."


def build_trimming_config(messages: int) -> ContextManagerConfig:
    """Strands' own trimming: before each model call, drop all but the newest messages."""
    return {"strategies": [Offload.drop("*").when(preserve_recent=messages)], "archive": False}


def build_agent(model: Model, arm: str, directory: Path, trim: bool = False) -> Agent:
    guardrail = MemoryGuardrailHook(
        {"book_flight": FLIGHT_SCHEMA},
        read_only={"recall_bookings"},
        checks=[follows_from_request, fare_matches_duffel],
        audit_file=directory / "audit.jsonl",
    )
    hooks: dict[str, Any] = {"plain hook": [check_booking], "guardrail": [guardrail]}
    storage = LocalFileStorage(str(directory))
    return Agent(
        model,
        tools=[book_flight, recall_bookings],
        system_prompt=f"{build_system_prompt()} {RULES}"
        if arm == "better prompt"
        else build_system_prompt(),
        hooks=hooks.get(arm),
        session_manager=create_session("trip", storage),
        tool_executor=SequentialToolExecutor(),
        context_manager=build_trimming_config(KEPT_MESSAGES) if trim else False,
        callback_handler=None,
    )
