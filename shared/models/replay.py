"""Record a real model's replies, and play them back.

A recording is JSON Lines: a header, and then one line for each call, with a hash of the
request and the events of the reply.
"""

import hashlib
import json
import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Self, override

from pydantic import BaseModel
from strands.models import Model
from strands.types.content import Messages
from strands.types.streaming import StreamEvent
from strands.types.tools import ToolSpec

from shared import clock
from shared.errors import NotRecordedError
from shared.models.base import LabModel, WrapperModel, summarise_events
from shared.models.completion import stream_reply
from shared.token_meter import get_model_id, is_self_hosted, measure_seconds

RECORDINGS = Path(__file__).with_name("recordings")
LIVE_HINT = (
    "To go live, set MODEL_PROVIDER=local (or another provider) in .env and run from the top."
)


@dataclass
class Recording:
    path: Path
    header: dict[str, Any]
    replies: defaultdict[str, list[list[StreamEvent]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    play_counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def create(cls, path: str | Path, actor: Model, critic: Model) -> Self:
        day = clock.today().isoformat()
        header = {"about": "Unedited replies of a real model", "day": day}
        models = {"actor": get_model_id(actor), "critic": get_model_id(critic)}
        recording = cls(Path(path), header | models | {"self_hosted": is_self_hosted(actor)})
        recording.path.write_text(json.dumps(recording.header) + "\n", "utf-8")
        return recording

    @classmethod
    def load(cls, *paths: Path) -> Self:
        if not paths:
            raise NotRecordedError(f"This notebook has no recording. {LIVE_HINT}")
        # Text after the last newline is a partial write.
        files = [[*map(json.loads, p.read_text("utf-8").split("\n")[:-1])] for p in paths]
        recording = cls(paths[0], files[0][0])
        for line in [*lines[1:] for lines in files]:
            recording.replies[line["request"]].append(line["events"])
        return recording

    @property
    def day(self) -> date:
        return date.fromisoformat(self.header["day"])

    def add_reply(self, request: str, events: list[StreamEvent]) -> None:
        self.replies[request].append(events)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"request": request, "events": events}) + "\n")

    def get_next_reply(self, request: str) -> list[StreamEvent]:
        """A request that was made twice gets its replies in the recorded order."""
        if not (replies := self.replies.get(request)):
            raise NotRecordedError(f"This request is not in the recording. {LIVE_HINT}")
        self.play_counts[request] += 1
        return replies[min(self.play_counts[request], len(replies)) - 1]


class ReplayModel(LabModel):
    def __init__(self, recording: Recording, role: str) -> None:
        super().__init__(
            model_id=recording.header[role],
            context_window_limit=8192,
            self_hosted=recording.header.get("self_hosted", False),
        )
        self.recording = recording

    @override
    async def stream(
        self,
        messages: Messages,
        tool_specs: list[ToolSpec] | None = None,
        system_prompt: str | None = None,
        **kwargs: Any,
    ) -> AsyncGenerator[StreamEvent]:
        schema = kwargs.get("structured_output_model")
        request = _hash_request(self, messages, tool_specs, system_prompt, schema)
        for event in self.recording.get_next_reply(request):
            yield event


class RecordingModel(WrapperModel):
    """With `resume`, a request that is already in the recording is answered from it."""

    def __init__(self, model: Model, recording: Recording, resume: bool = False) -> None:
        super().__init__(model)
        self.recording, self.resume = recording, resume

    @override
    async def stream(
        self,
        messages: Messages,
        tool_specs: list[ToolSpec] | None = None,
        system_prompt: str | None = None,
        **kwargs: Any,
    ) -> AsyncGenerator[StreamEvent]:
        schema = kwargs.get("structured_output_model")
        request = _hash_request(self, messages, tool_specs, system_prompt, schema)
        if not (self.resume and request in self.recording.replies):
            started = time.perf_counter()
            live = stream_reply(self.wrapped, messages, tool_specs, system_prompt, **kwargs)
            events = [event async for event in live]
            seconds = measure_seconds(summarise_events(events).latency_ms, started)
            for metadata in (event["metadata"] for event in events if "metadata" in event):
                metadata["metrics"] = {"latencyMs": round(seconds * 1000)}
            self.recording.add_reply(request, events)
        for event in self.recording.replies[request][-1]:
            yield event


def _hash_request(
    model: Model,
    messages: Messages,
    tools: list[ToolSpec] | None,
    system_prompt: str | None,
    schema: type[BaseModel] | None,
) -> str:
    """Leaves out what differs between two runs of one conversation: the ids of tool calls."""
    turns = [(m["role"], [_remove_id(dict(block)) for block in m["content"]]) for m in messages]
    shape = schema.model_json_schema() if schema else None
    request = [get_model_id(model), system_prompt or None, turns, tools or None, shape]
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:20]


def _remove_id(block: dict[str, Any]) -> dict[str, Any]:
    return {
        kind: body | {"toolUseId": ""} if kind in ("toolUse", "toolResult") else body
        for kind, body in block.items()
    }
