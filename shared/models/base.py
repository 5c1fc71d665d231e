"""Base classes for the project's Strands models, and conversions between replies and events."""

import json
import uuid
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass
from typing import Any, override

from pydantic import BaseModel
from strands.models import Model
from strands.types.content import ContentBlock, Messages
from strands.types.event_loop import StopReason, Usage
from strands.types.exceptions import ContextWindowOverflowException
from strands.types.streaming import StreamEvent

from shared.errors import LabError


class PromptTooLongError(LabError, ContextWindowOverflowException):
    """An agent recovers from this by trimming its history, if it has any."""


class LabModel(Model):
    """A model whose `stream` enforces its `structured_output_model` argument."""

    def __init__(self, **config: Any) -> None:
        self.config = config

    @override
    def get_config(self) -> dict[str, Any]:
        return self.config

    @override
    def update_config(self, **model_config: Any) -> None:
        self.config.update(model_config)

    @override
    async def structured_output[T: BaseModel](
        self,
        output_model: type[T],
        prompt: Messages,
        system_prompt: str | None = None,
        **kwargs: Any,
    ) -> AsyncGenerator[dict[str, T | Any]]:
        stream = self.stream(prompt, None, system_prompt, structured_output_model=output_model)
        text = summarise_events([event async for event in stream]).text
        yield {"output": output_model.model_validate_json(text)}


class WrapperModel(LabModel):
    """Shares the configuration of the `wrapped` model. A subclass defines `stream`."""

    def __init__(self, wrapped: Model) -> None:
        self.wrapped = wrapped
        self.config = wrapped.get_config()

    @property
    @override
    def model_info(self) -> Any:
        return self.wrapped.model_info

    @override
    def update_config(self, **model_config: Any) -> None:
        self.wrapped.update_config(**model_config)
        self.config = self.wrapped.get_config()


@dataclass(frozen=True)
class StreamSummary:
    text: str
    stop_reason: str | None
    usage: Usage
    latency_ms: int


def summarise_events(events: Iterable[StreamEvent]) -> StreamSummary:
    """Fold a reply's events. What a stream did not report is None or 0."""
    parts: list[str] = []
    last: dict[str, Any] = {}
    for event in events:
        last |= event
        if "contentBlockDelta" in event:
            parts.append(event["contentBlockDelta"]["delta"].get("text", ""))
    metadata = last.get("metadata", {})
    return StreamSummary(
        "".join(parts),
        last.get("messageStop", {}).get("stopReason"),
        metadata.get("usage") or Usage(inputTokens=0, outputTokens=0, totalTokens=0),
        metadata.get("metrics", {}).get("latencyMs", 0),
    )


def create_tool_use(name: str, arguments: Any) -> ContentBlock:
    return {"toolUse": {"toolUseId": uuid.uuid4().hex[:12], "name": name, "input": arguments}}


def build_reply_events(
    blocks: list[ContentBlock],
    stop_reason: StopReason,
    input_tokens: int,
    output_tokens: int,
    seconds: float,
) -> list[StreamEvent]:
    """A finished reply, as the stream of events that Strands expects."""
    events: list[StreamEvent] = [{"messageStart": {"role": "assistant"}}]
    for block in blocks:
        if use := block.get("toolUse"):
            name, use_id, arguments = use["name"], use["toolUseId"], json.dumps(use["input"])
            events += [
                {"contentBlockStart": {"start": {"toolUse": {"name": name, "toolUseId": use_id}}}},
                {"contentBlockDelta": {"delta": {"toolUse": {"input": arguments}}}},
            ]
        else:
            events.append({"contentBlockDelta": {"delta": {"text": block["text"]}}})
        events.append({"contentBlockStop": {}})
    usage = Usage(
        inputTokens=input_tokens,
        outputTokens=output_tokens,
        totalTokens=input_tokens + output_tokens,
    )
    return [
        *events,
        {"messageStop": {"stopReason": stop_reason}},
        {"metadata": {"usage": usage, "metrics": {"latencyMs": max(1, round(seconds * 1000))}}},
    ]
