"""Convert Strands' messages and tools to a prompt, and a reply's text to tool calls."""

import json
import re
from contextlib import suppress
from typing import Any

from jinja2 import TemplateError
from strands.types.content import ContentBlock, Message, Messages
from strands.types.tools import ToolResult, ToolSpec

from shared.models.base import create_tool_use
from shared.models.local.chat_template import ChatMessage, ChatTemplate

# For a model whose template has no JSON tool format, such as SmolLM2.
TOOL_PROMPT = """You have access to the following tools:
<tools>{tools}</tools>

Call tools in this format, with no other text:
<tool_call>[{{"name": "tool_name", "arguments": {{"argument": "value"}}}}]</tool_call>"""
ANSWER_PROMPT = "Answer the user in one short sentence, from this result."
PYTHON_TYPES = {"string": "str", "number": "float", "integer": "int", "boolean": "bool"}
TOOL_TAGS = {"<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"}


class ChatFormat:
    """Uses the template's tool format if it has one that can be parsed, and else `TOOL_PROMPT`."""

    def __init__(self, template: ChatTemplate) -> None:
        self.template = template
        markers = "|".join(map(re.escape, sorted(template.control_tokens | TOOL_TAGS)))
        self._marker = re.compile(markers)
        self._call_start = re.compile(rf"(?:\A|{markers})\s*(?=[\[{{])")
        self._renders_calls = "tool_calls" in template.source
        self.has_native_tools = self._probe_tool_format()

    def requires_text_reply(self, messages: Messages) -> bool:
        """A model with no tool format of its own repeats its call if it sees the tools again."""
        has_result = any("toolResult" in b for message in messages[-1:] for b in message["content"])
        return has_result and not self.has_native_tools

    def render_prompt(
        self, messages: Messages, tools: list[ToolSpec] | None, system_prompt: str | None
    ) -> str:
        system = [self._escape_tokens(system_prompt)] if system_prompt else []
        chat = [*self._convert_message(message) for message in messages]
        functions = [_describe_function(tool) for tool in self._escape_tokens(tools or [])]
        if self.requires_text_reply(messages):
            chat[-1]["content"] += f"\n{ANSWER_PROMPT}"
        elif tools and not self.has_native_tools:
            flat = [_flatten_parameters(each["function"]) for each in functions]
            system.append(TOOL_PROMPT.format(tools=json.dumps(flat)))
        return self.template.render(
            [{"role": "system", "content": "\n\n".join(system)}, *chat],
            functions if tools and self.has_native_tools else None,
        )

    def parse_reply(self, text: str) -> list[ContentBlock]:
        """A tool call is JSON after a control token or at the start. JSON in prose is text."""
        calls: list[ContentBlock] = []
        first_start, position = len(text), 0
        while start := self._call_start.search(text, position):
            position = start.end() + 1
            with suppress(ValueError, KeyError, TypeError):
                value, position = json.JSONDecoder().raw_decode(text, start.end())
                is_tagged = bool(start[0].strip())
                items = value if isinstance(value, list) else [value]
                calls += [_parse_call(item, is_tagged) for item in items]
                first_start = min(first_start, start.start())
        prose = (text[:first_start] if calls else text).strip()
        return [{"text": prose}, *calls] if prose or not calls else calls

    def _probe_tool_format(self) -> bool:
        function = {"name": "probe_tool", "description": "A probe.", "parameters": {}}
        request = [{"role": "system", "content": ""}, {"role": "user", "content": "Hello"}]
        tools = [{"type": "function", "function": function}]
        call = _format_call({"toolUseId": "0" * 9, "name": "called_tool", "input": {"key": 1}})
        reply = {"role": "assistant", "content": "", "tool_calls": [call]}
        with suppress(TemplateError, TypeError):
            prompt = self.template.render(request, tools)
            if not self._renders_calls:  # SmolLM3 describes the format, and leaves calls as text
                return "probe_tool" in prompt and "<tool_call>" in prompt
            blocks = self.parse_reply(self.template.render([*request, reply], tools))
            uses = [block["toolUse"] for block in blocks if "toolUse" in block]
            return "probe_tool" in prompt and any(use["input"] == {"key": 1} for use in uses)
        return False

    def _convert_message(self, message: Message) -> list[ChatMessage]:
        blocks = message["content"]
        parts = [self._escape_tokens(block["text"]) for block in blocks if "text" in block]
        calls = [_format_call(self._escape_tokens(b["toolUse"])) for b in blocks if "toolUse" in b]
        results = [block["toolResult"] for block in blocks if "toolResult" in block]
        chat: list[ChatMessage] = []
        turn: ChatMessage = {"role": message["role"]}
        for result in results:
            content = self._escape_tokens(_format_result(result))
            # A template that leaves calls as text passes a result on as the user's own words.
            if self.has_native_tools and self._renders_calls:
                call_id = _shorten_id(result["toolUseId"])
                chat.append({"role": "tool", "tool_call_id": call_id, "content": content})
            elif self.has_native_tools:
                parts.append(f"<tool_response>\n{content}\n</tool_response>")
            else:
                parts.append(f"<tool_response>{content}</tool_response>")
        functions = [call["function"] for call in calls]
        if calls and not self.has_native_tools:
            parts.append(f"<tool_call>{json.dumps(functions, ensure_ascii=False)}</tool_call>")
        elif calls and self._renders_calls:
            turn["tool_calls"] = calls
        else:
            encoded = (json.dumps(function, ensure_ascii=False) for function in functions)
            parts += [f"<tool_call>\n{each}\n</tool_call>" for each in encoded]
        if parts or not chat:
            chat.append(turn | {"content": "\n".join(parts)})
        return chat

    def _escape_tokens(self, value: Any) -> Any:
        """Break each control token in `value`, so that a document cannot end a turn."""
        match value:
            case str():
                return self._marker.sub(lambda token: f"{token[0][0]} {token[0][1:]}", value)
            case dict():
                return {
                    self._escape_tokens(key): self._escape_tokens(item)
                    for key, item in value.items()
                }
            case list():
                return [self._escape_tokens(item) for item in value]
        return value


def _parse_call(call: Any, is_tagged: bool) -> ContentBlock:
    name = call["name"]
    if not (is_tagged or "arguments" in call or "parameters" in call):
        raise KeyError("arguments")  # an answer in JSON that has a "name" field
    return create_tool_use(str(name), call.get("arguments", call.get("parameters", {})))


def _format_call(use: Any) -> dict[str, Any]:
    function = {"name": use["name"], "arguments": use["input"]}
    return {"id": _shorten_id(use["toolUseId"]), "type": "function", "function": function}


def _shorten_id(tool_use_id: str) -> str:
    return tool_use_id[-9:]  # Mistral's templates require nine characters


def _format_result(result: ToolResult) -> str:
    return " ".join(
        item["text"] if "text" in item else json.dumps(item.get("json"), ensure_ascii=False)
        for item in result["content"]
    )


def _describe_function(tool: ToolSpec) -> dict[str, Any]:
    schema = tool["inputSchema"]["json"]
    # Strands fills in "Parameter <name>" for a parameter that has no description. A null default
    # must stay: without it, SmolLM3 invents a value for an optional parameter.
    properties = {
        name: {key: value for key, value in spec.items() if value != f"Parameter {name}"}
        for name, spec in schema.get("properties", {}).items()
    }
    function = {
        "name": tool["name"],
        "description": tool["description"],
        "parameters": schema | {"properties": properties},
    }
    return {"type": "function", "function": function}


def _flatten_parameters(function: dict[str, Any]) -> dict[str, Any]:
    """Given JSON Schema, SmolLM2 takes "type" for an argument."""
    schema, parameters = function["parameters"], {}
    for name, spec in schema["properties"].items():
        json_type = str(spec.get("anyOf", [spec])[0].get("type", "object"))
        entry = {key: spec[key] for key in ("description", "enum", "items") if key in spec}
        entry["type"] = PYTHON_TYPES.get(json_type, json_type)
        if name not in schema.get("required", []):
            entry |= {"type": f"{entry['type']}, optional", "default": spec.get("default")}
        parameters[name] = entry
    return function | {"parameters": parameters}
