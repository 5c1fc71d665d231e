"""Send one prompt to any Strands model, with the reply constrained to an optional schema."""

import copy
import json
import time
from collections.abc import AsyncIterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from strands.models import Model
from strands.types.content import Messages
from strands.types.streaming import StreamEvent
from strands.types.tools import ToolSpec
lazy import openai

from shared.concurrency import run_sync
from shared.models.base import LabModel, summarise_events
from shared.parsing.replies import remove_thinking
from shared.token_meter import Call, get_class_names, measure_seconds


@dataclass(frozen=True)
class Reply:
    text: str
    complete: bool  # False when the reply was truncated or stopped by a filter
    call: Call


async def complete_async(
    model: Model,
    system_prompt: str,
    prompt: str | Messages,
    schema: type[BaseModel] | None = None,
    role: str = "actor",
    choices: Sequence[str] = (),
) -> Reply:
    """The local model replies with one of `choices`. Any other must be asked to in `prompt`."""
    messages: Messages = (
        [{"role": "user", "content": [{"text": prompt}]}] if isinstance(prompt, str) else prompt
    )
    started = time.perf_counter()
    options = {"choices": choices} if choices and isinstance(model, LabModel) else {}
    stream = stream_reply(model, messages, None, system_prompt, schema, **options)
    summary = summarise_events([event async for event in stream])
    seconds = measure_seconds(summary.latency_ms, started)
    complete = summary.stop_reason in ("end_turn", "stop_sequence")
    call = Call.from_usage(role, model, summary.usage, seconds)
    return Reply(remove_thinking(summary.text), complete, call)


def complete(
    model: Model,
    system_prompt: str,
    prompt: str | Messages,
    schema: type[BaseModel] | None = None,
    role: str = "actor",
) -> Reply:
    return run_sync(lambda: complete_async(model, system_prompt, prompt, schema, role))


def stream_reply(
    model: Model,
    messages: Messages,
    tool_specs: list[ToolSpec] | None,
    system_prompt: str | None,
    structured_output_model: type[BaseModel] | None = None,
    **options: Any,
) -> AsyncIterable[StreamEvent]:
    """`model.stream`, with the schema delivered and no empty tool list in the request."""
    schema, classes = structured_output_model, get_class_names(model)
    if isinstance(model, LabModel) or (schema and tool_specs):  # a tool's spec holds the schema
        options["structured_output_model"], schema = schema, None
    overrides: dict[str, Any] = {}
    if schema:
        json_schema = schema.model_json_schema()
        is_closed = json_schema.get("type") == "object" and _is_closed_schema(json_schema)
        if is_closed and "OpenAIModel" in classes:
            strict = openai.pydantic_function_tool(schema)["function"]["parameters"]
            output = {"name": "answer", "schema": strict, "strict": True}
            overrides["response_format"] = {"type": "json_schema", "json_schema": output}
        elif "OllamaModel" in classes:
            overrides["format"] = json_schema
        elif is_closed and classes & {"AnthropicModel", "BedrockModel"}:
            options["structured_output_model"] = schema
        # Strands silently drops a native schema that the model rejects, and a server may use
        # one only to constrain decoding. So the prompt holds it too.
        instruction = "Reply with only JSON that fits this schema: "
        instruction += json.dumps(json_schema, ensure_ascii=False, separators=(",", ":"))
        system_prompt = f"{system_prompt}\n{instruction}" if system_prompt else instruction
    if classes & {"OpenAIModel", "AnthropicModel", "OllamaModel"}:
        model = _override_request(model, overrides)
    return model.stream(messages, tool_specs, system_prompt, **options)


def _override_request(model: Any, overrides: dict[str, Any]) -> Any:
    """Returns a copy of `model`, because the caller may be using it concurrently."""

    def finalise_request(request: dict[str, Any]) -> dict[str, Any]:
        omitted = () if request.get("tools") else ("tools", "tool_choice")  # vLLM answers 400
        return {key: value for key, value in request.items() if key not in omitted} | overrides

    patched = copy.copy(model)
    if "AnthropicModel" in get_class_names(model):  # it adds tool_choice after format_request
        messages, patched.client = model.client.messages, copy.copy(model.client)
        patched.client.messages = copy.copy(messages)
        patched.client.messages.stream = lambda **request: messages.stream(
            **finalise_request(request)
        )
    else:
        patched.format_request = lambda *args, **kwargs: finalise_request(
            model.format_request(*args, **kwargs)
        )
    return patched


def _is_closed_schema(node: dict[str, Any]) -> bool:
    """Strict output modes cannot express a dict, a tuple or an untyped field."""
    children = [
        *node.get("properties", {}).values(),
        *node.get("$defs", {}).values(),
        *node.get("anyOf", []),
        *([node["items"]] if "items" in node else []),
    ]
    return (
        bool(node.keys() & {"type", "anyOf", "$ref"})
        and not (node.keys() & {"prefixItems", "patternProperties"})
        and not node.get("additionalProperties")
        and all(map(_is_closed_schema, children))
    )
