"""Render a model's own Jinja chat template, with the extensions that Hugging Face's have."""

import json
import re
from pathlib import Path
from typing import Any, NoReturn, Self

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from shared import clock
from shared.errors import LocalModelError

type ChatMessage = dict[str, Any]

# SmolLM3's template reads these flags from the system message, and adds this header to it.
OVERRIDE_FLAG = "/system_override"
SYSTEM_FLAGS = re.compile(r"/(?=think|no_think|system_override)")
METADATA_HEADER = re.compile(r"(?s)## Metadata\n.*?## Custom Instructions\n\n")


class ChatTemplate:
    def __init__(self, source: str, tokenizer_config: dict[str, Any]) -> None:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = lambda value, **options: json.dumps(
            value, **{"ensure_ascii": False} | options
        )
        environment.globals["raise_exception"] = _raise_template_error
        environment.globals["strftime_now"] = lambda format: clock.today().strftime(format)
        self.source = source
        # The generation tag only marks text for training.
        self._template = environment.from_string(
            re.sub(r"(\{%-?)\s*(end)?generation\s*(-?%\})", r"\1 \2with \3", source)
        )
        self.special_tokens: dict[str, str] = {
            name: token["content"] if isinstance(token, dict) else token
            for name, token in tokenizer_config.items()
            if name.endswith("_token") and isinstance(token, str | dict)
        }
        added = tokenizer_config.get("added_tokens_decoder", {}).values()
        markers = {*(token["content"] for token in added), *self.special_tokens.values()}
        self.control_tokens = {marker for marker in markers if len(marker.strip()) > 2}

    @classmethod
    def load(cls, directory: Path) -> Self:
        config = json.loads((directory / "tokenizer_config.json").read_bytes())
        # tokenizer.json always lists the control tokens, and tokenizer_config.json may not.
        added = json.loads((directory / "tokenizer.json").read_bytes()).get("added_tokens", [])
        config["added_tokens_decoder"] = dict(enumerate(added))
        file = directory / "chat_template.jinja"
        source = file.read_text("utf-8") if file.exists() else config.get("chat_template")
        if isinstance(source, list):
            source = {each["name"]: each["template"] for each in source}.get("default")
        if not source:
            raise LocalModelError(
                f"{directory.name} has no chat template. Set ACTOR_MODEL to an instruct model."
            )
        return cls(source, config)

    def render(self, chat: list[ChatMessage], tools: list[dict[str, Any]] | None = None) -> str:
        """`chat` starts with a system message, which may be empty."""
        system, *turns = chat
        content = system["content"]
        has_flags = OVERRIDE_FLAG in self.source
        if has_flags:
            # The flag drops the header, and the template's tool list with it.
            content = SYSTEM_FLAGS.sub("/ ", content) + ("" if tools else OVERRIDE_FLAG)
        opening = [system | {"content": content}] if content else []
        try:
            prompt = self._render_messages(opening + turns, tools)
        except TemplateError:
            if not (opening and turns):
                raise
            # Some templates reject the system role.
            merged = turns[0] | {"content": f"{content}\n\n{turns[0]['content']}"}
            prompt = self._render_messages([merged, *turns[1:]], tools)
        return METADATA_HEADER.sub("", prompt, count=1) if has_flags and tools else prompt

    def _render_messages(self, messages: list[ChatMessage], tools: object) -> str:
        return self._template.render(
            messages=messages,
            tools=tools,
            add_generation_prompt=True,
            enable_thinking=False,
            **self.special_tokens,
        )


def _raise_template_error(message: str) -> NoReturn:
    raise TemplateError(message)
