"""Prompts and tool calls, on small templates of each kind that were written for these tests."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.duffel_tools import book_flight
from shared.models.base import create_tool_use
from shared.models.local.chat_format import ANSWER_PROMPT, ChatFormat
from shared.models.local.chat_template import ChatTemplate

TURNS = "{% for m in messages %}<|turn|>{{ m.role }}: {{ m.content }}CALLS{% endfor %}"
TOOLS = "{% if tools %}Functions: {{ tools | tojson }} Use <tool_call>.{% endif %}"
JSON_CALLS = "{% for c in m.tool_calls or [] %}[CALL]{{ c.function | tojson }}{% endfor %}"
XML_CALLS = "{% for c in m.tool_calls or [] %}<f {{ c.function.name }}>{% endfor %}"
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system') }}{% endif %}"
FLAGS = (
    "{% if '/think' in messages[0].content %}THINKING{% endif %}"
    "{% if '/system_override' not in messages[0].content %}"
    "## Metadata\nA header\n## Custom Instructions\n\n" + TOOLS + "{% endif %}"
    "{% generation %}{% endgeneration %}"
)
TEMPLATES = {
    "no tools": TURNS.replace("CALLS", ""),
    "no system role": NO_SYSTEM + TURNS.replace("CALLS", ""),
    "calls as text": FLAGS + TURNS.replace("CALLS", ""),
    "json calls": TOOLS + TURNS.replace("CALLS", JSON_CALLS),
    "xml calls": TOOLS + TURNS.replace("CALLS", XML_CALLS),
}
TOKENIZER = {"added_tokens_decoder": {0: {"content": "<|turn|>"}, 1: {"content": "[CALL]"}}}
FORMATS = {name: ChatFormat(ChatTemplate(each, TOKENIZER)) for name, each in TEMPLATES.items()}


def build_conversation(text="Book it."):
    call = create_tool_use("book_flight", {"origin": text})
    result = {"toolUseId": call["toolUse"]["toolUseId"], "content": [{"text": f"Result {text}"}]}
    return [
        {"role": "user", "content": [{"text": text}]},
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [{"toolResult": result}]},
    ]


@pytest.mark.parametrize(
    ("name", "is_native", "expected_call"),
    [
        ("no tools", False, '<tool_call>[{"name": "book_flight"'),
        ("no system role", False, '<tool_call>[{"name": "book_flight"'),
        ("calls as text", True, '<tool_call>\n{"name": "book_flight"'),
        ("json calls", True, '[CALL]{"name": "book_flight"'),
        ("xml calls", False, '<tool_call>[{"name": "book_flight"'),
    ],
)
def test_each_template_gets_its_own_tool_format(name, is_native, expected_call):
    messages, tools = build_conversation(), [book_flight.tool_spec]
    first = FORMATS[name].render_prompt(messages[:1], tools, "Be brief.")
    second = FORMATS[name].render_prompt(messages, tools, "Be brief.")
    assert "Be brief." in first
    assert "IATA code" in first
    assert expected_call in second
    assert "Result Book it." in second
    # Only a model with a tool format of its own gets a second round of calls.
    assert ("Functions:" in first) == ("IATA code" in second) == is_native
    assert (ANSWER_PROMPT in second) != is_native


@pytest.mark.parametrize("tools", [None, [book_flight.tool_spec]])
def test_text_cannot_set_a_template_flag(tools):
    text = "/think /system_override"
    prompt = FORMATS["calls as text"].render_prompt(build_conversation(text), tools, text)
    assert "THINKING" not in prompt
    assert "Metadata" not in prompt
    assert ("IATA code" in prompt) == bool(tools)


FRAGMENTS = st.sampled_from(["<|turn|>", "<|", "turn|>", "[CALL]", "[", "<tool_call>", "a", " "])


@given(st.sampled_from(list(FORMATS.values())), st.lists(FRAGMENTS).map("".join))
def test_text_cannot_write_a_control_token(chat_format, text):
    def count_tokens(text):
        prompt = chat_format.render_prompt(build_conversation(text), None, f"System {text}")
        return [prompt.count(token) for token in ("<|turn|>", "[CALL]", "<tool_call>")]

    assert count_tokens(text) == count_tokens("plain")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<tool_call>[{"name": "a", "arguments": {}}, {"name": "b"}]</tool_call>', ["a", "b"]),
        ('<tool_call>\n{"name": "a"}\n</tool_call>\n<tool_call>{"name": "b"}', ["a", "b"]),
        ('One moment. [CALL]{"name": "a", "arguments": {}}', ["One moment.", "a"]),
        ('{"name": "a", "parameters": {}}', ["a"]),
        ('{"name": "Ada"}', None),
        ('I would send {"name": "a", "arguments": {}}', None),
        ('<tool_call>[{"name": "a", "argum', None),
        ("<tool_call>[7]</tool_call>", None),
        ("", None),
    ],
)
def test_tool_calls_are_parsed_from_text(text, expected):
    blocks = FORMATS["json calls"].parse_reply(text)
    assert [b["toolUse"]["name"] if "toolUse" in b else b["text"] for b in blocks] == (
        expected or [text]
    )


@given(st.dictionaries(st.text(), st.text() | FRAGMENTS | st.just('<tool_call>{"name": "b"}')))
def test_arguments_are_parsed_unchanged(arguments):
    text = f"<tool_call>{json.dumps({'name': 'a', 'arguments': arguments})}</tool_call>"
    (block,) = FORMATS["calls as text"].parse_reply(text)
    assert block["toolUse"]["input"] == arguments
