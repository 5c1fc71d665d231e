"""A model that plays a script, and the agents that the tests build on it."""

import json
import re
from datetime import timedelta

from strands import Agent
from strands.storage import LocalFileStorage

from shared import FLIGHT_SCHEMA, MemoryGuardrailHook, clock, create_session
from shared.duffel_tools import book_flight, recall_bookings
from shared.memory import history
from shared.models.base import LabModel, build_reply_events, create_tool_use


class TruncatedReply(str):
    """A reply that ends at the token limit."""


class ScriptedModel(LabModel):
    """Each step is text, a list of tool calls, a dict to send as JSON, an error or a function.

    The last step repeats for ever.
    """

    def __init__(self, *steps):
        super().__init__(model_id="scripted", context_window_limit=100_000)
        self.steps, self.requests = list(steps), []

    async def stream(self, messages, tool_specs=None, system_prompt=None, **kwargs):
        self.requests.append(json.dumps(messages, ensure_ascii=False))
        step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        if isinstance(step, Exception):
            raise step
        if callable(step):
            step = step(messages, kwargs.get("structured_output_model"))
        if isinstance(step, list):
            blocks, stop = [create_tool_use(*call) for call in step], "tool_use"
        else:
            blocks = [{"text": step if isinstance(step, str) else json.dumps(step)}]
            stop = "max_tokens" if isinstance(step, TruncatedReply) else "end_turn"
        for event in build_reply_events(blocks, stop, 100, 10, 0.5):
            yield event


def format_future_date(days):
    return str(clock.today() + timedelta(days))


def create_flight(**changes):
    trip = {"origin": "JFK", "destination": "LAX", "departure_date": format_future_date(30)}
    return trip | {"cabin_class": "economy"} | changes


def build_call(**changes):
    return [("book_flight", create_flight(**changes))]


def create_guardrail(**options):
    return MemoryGuardrailHook({"book_flight": FLIGHT_SCHEMA}, {"recall_bookings"}, **options)


def create_travel_agent(model, directory, hooks=(), tools=(), **options):
    session = create_session("trip", LocalFileStorage(str(directory)))
    return Agent(
        model,
        tools=[book_flight, recall_bookings, *tools],
        hooks=list(hooks),
        callback_handler=None,
        **{"session_manager": session} | options,
    )


def get_bookings(agent):
    return agent.state.get("bookings") or []


def get_result_texts(agent):
    return [history.get_text(result) for result in history.list_results(agent.messages)]


def has_paired_calls(messages):
    calls, results = history.list_calls(messages), history.list_results(messages)
    return [call["toolUseId"] for call in calls] == [result["toolUseId"] for result in results]


def reply_approvingly(messages, schema):
    """As a critic it approves every value. As an actor it copies the passages' last amount."""
    prompt = messages[-1]["content"][0].get("text", "")
    question = prompt.rpartition("\n")[2]
    if schema is None:
        return {"Is": "Yes", "Does": "No"}.get(question.partition(" ")[0], "A short draft.")
    amounts = re.findall(r"\$[\d,]+\.\d\d", prompt) if "total" in question else []
    return dict.fromkeys(schema.model_fields, amounts[-1] if amounts else None)
