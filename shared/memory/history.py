"""Read a conversation as turns, and remove the calls that were rejected or never finished.

The guardrail's markers are in each message's `metadata["custom"]`, which no model is sent.
"""

from collections.abc import Container
from typing import Any

from strands.types.content import Message, Messages
from strands.types.tools import ToolResult, ToolUse

REJECTED = "REJECTED: "
OUTCOME_KEY = "guardrail"  # on a turn's first message: "saved" or "rejected"
REJECTED_IDS_KEY = "guardrail_rejected"  # on a message of results: the ids of rejected calls
USER_BLOCKS_KEY = "guardrail_user_blocks"  # on a user message: digests of the user's own text
# Format 1 has no REJECTED_IDS_KEY. Its hook answered every rejection with this, and no usage.
FORMAT_1_REPLY = "I did not save that: "
# Strands writes these: for a call that has no result in a log, and before a direct call.
INTERRUPTED_RESULT = "Tool was interrupted."
DIRECT_CALL_RECORD = " direct tool call.\nInput parameters: "


def get_text(part: Message | ToolResult) -> str:
    return " ".join(block["text"] for block in part["content"] if "text" in block)


def list_calls(messages: Messages) -> list[ToolUse]:
    return [b["toolUse"] for message in messages for b in message["content"] if "toolUse" in b]


def list_results(messages: Messages) -> list[ToolResult]:
    return [b["toolResult"] for m in messages for b in m["content"] if "toolResult" in b]


def is_rejection(result: ToolResult) -> bool:
    return result.get("status") == "error" and get_text(result).startswith(REJECTED)


def get_marker(message: Message, key: str) -> Any:
    return message.get("metadata", {}).get("custom", {}).get(key)


def set_marker(message: Message, key: str, value: Any) -> None:
    metadata = message.get("metadata", {})
    message["metadata"] = metadata | {"custom": metadata.get("custom", {}) | {key: value}}


def split_turns(messages: Messages) -> list[Messages]:
    """A turn is a message from the user and all that follows it until their next."""
    turns: list[Messages] = []
    for message in messages:
        is_injected = get_marker(message, USER_BLOCKS_KEY) == []
        is_prompt = message["role"] == "user" and not list_results([message])
        if not turns or (is_prompt and (not is_injected or is_direct_call(message))):
            turns.append([])
        turns[-1].append(message)
    return turns


def is_direct_call(message: Message) -> bool:
    return message["role"] == "user" and DIRECT_CALL_RECORD in get_text(message)


def has_trimming_gap(turn: Messages) -> bool:
    """Whether Strands' context manager has replaced some of its content with a placeholder."""
    return any("offloaded" in block for message in turn for block in message["content"])


def get_outcome(turn: Messages, write_tools: Container[str]) -> str | None:
    """The outcome of the turn's last round of writes. Trimming may leave only its marker."""
    rejected = _list_rejected_ids(turn)
    if not rejected and get_marker(turn[0], OUTCOME_KEY) == "rejected":
        return "rejected"
    writes = {call["toolUseId"] for call in list_calls(turn) if call["name"] in write_tools}
    for message in reversed(turn):
        results = list_results([message])
        if any(result["toolUseId"] in rejected for result in results):
            return "rejected"
        if any(each["toolUseId"] in writes and each["status"] != "error" for each in results):
            return "saved"
    outcome: str | None = get_marker(turn[0], OUTCOME_KEY)
    return outcome


def remove_rejected_calls(messages: Messages, write_tools: Container[str]) -> Messages:
    """Also removes each call that has no result. A message that changes is copied."""
    cleaned: Messages = []
    for turn in split_turns(messages):
        results, rejected = list_results(turn), _list_rejected_ids(turn)
        finished = {r["toolUseId"] for r in results if get_text(r) != INTERRUPTED_RESULT}
        removed = rejected | {call["toolUseId"] for call in list_calls(turn)} - finished
        if not removed:
            cleaned += turn
        elif not is_direct_call(turn[0]):  # its record repeats the call's arguments
            first = turn[0].copy()
            if rejected and first["role"] == "user":
                set_marker(first, OUTCOME_KEY, get_outcome(turn, write_tools))
            cleaned += _remove_blocks([first, *turn[1:]], removed)
    return cleaned


def _remove_blocks(turn: Messages, tool_use_ids: set[str]) -> Messages:
    kept: Messages = []
    for message in turn:
        blocks: list[Any] = message["content"]
        content = [
            block
            for block in blocks
            if block.get("toolUse", block.get("toolResult", {})).get("toolUseId")
            not in tool_use_ids
        ]
        if all("reasoningContent" in block for block in content):
            continue
        if kept and kept[-1]["role"] == message["role"] == "assistant":  # roles must alternate
            content = kept.pop()["content"] + content
        kept.append(message | {"content": content})
    return kept


def _list_rejected_ids(turn: Messages) -> set[str]:
    ids = {*(get_marker(message, REJECTED_IDS_KEY) or ()) for message in turn}
    is_format_1 = get_marker(turn[0], OUTCOME_KEY) == "rejected" or (
        "metadata" not in turn[-1] and FORMAT_1_REPLY in get_text(turn[-1])
    )
    if is_format_1 and get_marker(turn[0], USER_BLOCKS_KEY) is None:
        ids |= {result["toolUseId"] for result in list_results(turn) if is_rejection(result)}
    return ids
