"""Pydantic AI with `ModelRetry`, on the same model, schema, prompt and tool descriptions."""

from contextlib import suppress
from typing import Any

from pydantic_ai import Agent, ModelRetry, Tool, UsageLimits
from pydantic_ai import messages as parts
from pydantic_ai.exceptions import AgentRunError
from pydantic_ai.models.function import AgentInfo, FunctionModel
from strands import Agent as StrandsAgent
from strands.event_loop.streaming import process_stream
from strands.models import Model
from strands.types.content import Message

from shared import FLIGHT_SCHEMA
from shared.classroom.guardrails.travel import build_system_prompt
from shared.classroom.lab import MAX_TURNS
from shared.duffel_tools import book_flight, recall_bookings
from shared.validator import dump_entry, parse_entry


def run_pydantic_ai(model: Model, text: str) -> tuple[list[Any], list[dict[str, Any]], int]:
    """Returns the arguments of each call, the stored bookings and the token count."""
    # It only holds the state, so that the tools are the same as in the other arms.
    store = StrandsAgent(model, tools=[book_flight, recall_bookings], record_direct_tool_call=False)
    specs, calls, token_counts = store.tool_registry.get_all_tool_specs(), [], []

    def book_flight_tool(**arguments: Any) -> str:
        calls.append(arguments)
        entry, errors = parse_entry(arguments, FLIGHT_SCHEMA)
        if entry is None:
            raise ModelRetry("; ".join(errors))
        return str(store.tool.book_flight(**dump_entry(entry))["content"][0]["text"])

    def recall_bookings_tool(**_: Any) -> str:
        return str(store.tool.recall_bookings()["content"][0]["text"])

    async def request_reply(history: list[parts.ModelMessage], _: AgentInfo) -> parts.ModelResponse:
        stream = model.stream([*map(_convert_message, history)], specs, build_system_prompt())
        _, message, usage, _ = [event async for event in process_stream(stream)][-1]["stop"]
        token_counts.append(usage["totalTokens"])
        return parts.ModelResponse([*map(_convert_block, message["content"])])

    tools: list[Tool[None]] = [
        Tool.from_schema(function, spec["name"], spec["description"], spec["inputSchema"]["json"])
        for function, spec in zip((book_flight_tool, recall_bookings_tool), specs, strict=True)
    ]
    with suppress(AgentRunError):  # it gives up after its default of one retry
        agent = Agent(FunctionModel(request_reply), tools=tools)
        agent.run_sync(text, usage_limits=UsageLimits(request_limit=MAX_TURNS))
    return calls, store.state.get("bookings") or [], sum(token_counts)


def _convert_block(block: Any) -> parts.ModelResponsePart:
    if call := block.get("toolUse"):
        return parts.ToolCallPart(call["name"], call["input"], call["toolUseId"])
    return parts.TextPart(block["text"])


def _convert_message(message: parts.ModelMessage) -> Message:
    content: list[Any] = []
    for part in message.parts:
        match part:
            case parts.UserPromptPart() | parts.TextPart():
                content.append({"text": part.content})
            case parts.ToolCallPart():
                call = {"name": part.tool_name, "input": part.args}
                content.append({"toolUse": {"toolUseId": part.tool_call_id, **call}})
            case parts.ToolReturnPart():
                status = "success" if part.outcome == "success" else "error"
                text = part.model_response_str(wrap_if_error=False)  # the status marks an error
                result = {"toolUseId": part.tool_call_id, "status": status}
                content.append({"toolResult": result | {"content": [{"text": text}]}})
    return {"role": "user" if message.kind == "request" else "assistant", "content": content}
