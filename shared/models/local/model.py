"""The local model as a Strands model."""

import json
import re
import threading
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path
from typing import Any, override

from pydantic import BaseModel
from strands.types.content import ContentBlock, Messages
from strands.types.event_loop import StopReason
from strands.types.streaming import StreamEvent
from strands.types.tools import ToolChoice, ToolSpec

from shared.models.base import LabModel, PromptTooLongError, build_reply_events, create_tool_use
from shared.models.local.chat_format import ChatFormat
from shared.models.local.chat_template import ChatTemplate
from shared.models.local.engine import Engine
from shared.models.local.weights import get_model_directory, prepare_model
from shared.settings import Settings

MAX_REPLY_TOKENS = 400
TEXT_GRAMMAR = {"grammar_type": "regex", "grammar": r"[^<\[{][^<]*"}  # cannot start a tool call

# One engine for each model, so that a second Run All takes no more memory.
_loaded: dict[Path, tuple[ChatFormat, Engine]] = {}
_loading = threading.Lock()


class LocalModel(LabModel):
    """The constructor downloads, quantises and loads the model as needed, and blocks meanwhile."""

    def __init__(self, model_id: str, settings: Settings) -> None:
        directory = get_model_directory(model_id, settings)
        with _loading:
            if directory not in _loaded:
                prepare_model(model_id, settings)
                _loaded[directory] = ChatFormat(ChatTemplate.load(directory)), Engine(directory)
        self.chat_format, self.engine = _loaded[directory]
        super().__init__(
            model_id=model_id,
            max_tokens=MAX_REPLY_TOKENS,
            context_window_limit=self.engine.context_limit,
            self_hosted=True,
        )

    @override
    async def stream(
        self,
        messages: Messages,
        tool_specs: list[ToolSpec] | None = None,
        system_prompt: str | None = None,
        *,
        tool_choice: ToolChoice | None = None,
        structured_output_model: type[BaseModel] | None = None,
        choices: Sequence[str] = (),
        **kwargs: Any,
    ) -> AsyncGenerator[StreamEvent]:
        forced = _get_forced_tool(tool_specs or [], tool_choice)
        grammar = {}
        if forced:
            grammar = _build_json_grammar(forced["inputSchema"]["json"])
        elif structured_output_model:
            grammar = _build_json_grammar(structured_output_model.model_json_schema())
        elif choices:
            grammar = {"grammar_type": "regex", "grammar": "|".join(map(re.escape, choices))}
        elif self.chat_format.requires_text_reply(messages):
            grammar = TEXT_GRAMMAR

        prompt = self.chat_format.render_prompt(messages, tool_specs, system_prompt)
        response = await self._send_prompt(prompt, self.config["max_tokens"], **grammar)
        if "text" not in response:
            raise PromptTooLongError(
                f"The prompt and its reply need "
                f"{response['input_tokens'] + self.config['max_tokens']:,} tokens, and the local "
                f"model holds {self.engine.context_limit:,}. Send less text, or choose another "
                "MODEL_PROVIDER."
            )
        text = response["text"].strip()
        blocks: list[ContentBlock] = [{"text": text}]
        stop_reason: StopReason = "max_tokens" if response["truncated"] else "end_turn"
        if forced and not response["truncated"]:
            blocks = [create_tool_use(forced["name"], json.loads(text))]
        elif tool_specs and not grammar:
            blocks = self.chat_format.parse_reply(text)
        if "toolUse" in blocks[-1] and not response["truncated"]:
            stop_reason = "tool_use"
        usage = response["input_tokens"], response["output_tokens"], response["seconds"]
        for event in build_reply_events(blocks, stop_reason, *usage):
            yield event

    async def count_text_tokens(self, text: str) -> int:
        return int((await self._send_prompt(text, max_tokens=0))["input_tokens"])

    async def _send_prompt(self, prompt: str, max_tokens: int, **grammar: str) -> dict[str, Any]:
        bos_token = self.chat_format.template.special_tokens.get("bos_token", "")
        # The engine cannot take an unpaired surrogate, which a PDF's text may hold.
        prompt = prompt.encode(errors="replace").decode()
        return await self.engine.send_request(
            {"prompt": prompt, "max_tokens": max_tokens, "bos_token": bos_token, **grammar}
        )


def _get_forced_tool(tools: list[ToolSpec], tool_choice: Any) -> ToolSpec | None:
    match tool_choice:
        case {"tool": {"name": name}}:
            return next((tool for tool in tools if tool["name"] == name), None)
        case {"any": _} if len(tools) == 1:
            return tools[0]
    return None


def _build_json_grammar(schema: dict[str, Any]) -> dict[str, str]:
    # With free whitespace, a small model writes blank lines until it is cut off. With no space
    # after a colon, it finds a string so unlikely that it answers null.
    spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    closed = json.loads(json.dumps(schema), object_hook=_forbid_extra_fields)
    return {"grammar_type": "json_schema", "grammar": json.dumps(closed | {"x-guidance": spacing})}


def _forbid_extra_fields(node: dict[str, Any]) -> dict[str, Any]:
    """A small model that may add fields to an object invents them without end."""
    has_fields = node.get("type") == "object" and "properties" in node
    return {"additionalProperties": False} | node if has_fields else node
