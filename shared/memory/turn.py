"""What the guardrail tracks during one invocation of one agent."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel
from strands.types.content import Message
from strands.types.tools import ToolResult, ToolUse

from shared.memory import history
from shared.memory.user_words import Said, Unconfirmed, is_mentioned


@dataclass
class Turn:
    context: object = None  # Strands' InvocationContext, which a resumed pass shares
    earlier_ids: set[int] = field(default_factory=set)  # of the messages from before it
    round_count: int = 0
    failed_round_count: int = 0
    # By tool use id: the tool, its arguments, and the round of each rejected call.
    rejected: dict[str, tuple[str, Any, int]] = field(default_factory=dict)
    # By tool and arguments: the tool use id of each write that is running or has succeeded.
    writes: dict[str, str] = field(default_factory=dict)
    last_calls: list[Any] = field(default_factory=list)

    def claim_write(self, name: str, arguments: Any, tool_use_id: str) -> bool:
        """False if an identical write is running or has succeeded."""
        key = json.dumps([name, arguments], sort_keys=True)
        return self.writes.setdefault(key, tool_use_id) == tool_use_id

    def release_write(self, tool_use_id: str) -> None:
        self.writes = {key: each for key, each in self.writes.items() if each != tool_use_id}

    def count_round(self, calls: list[ToolUse], results: list[ToolResult]) -> None:
        """A round has failed if nothing in it succeeded, or it repeats the one before."""
        current = [(call["name"], call["input"]) for call in calls]
        has_failed = current == self.last_calls or all(r["status"] == "error" for r in results)
        self.failed_round_count = self.failed_round_count + 1 if has_failed else 0
        self.round_count, self.last_calls = self.round_count + 1, current

    def mark_rejections(self, message: Message) -> None:
        ids = [result["toolUseId"] for result in history.list_results([message])]
        if rejected := [each for each in ids if each in self.rejected]:
            history.set_marker(message, history.REJECTED_IDS_KEY, rejected)

    def list_retried(self, name: str) -> list[Any]:
        """The arguments of this tool's first rejected calls, once the model has been told.

        Later ones are left out, so that a guess does not pass by being repeated.
        """
        rounds = [(index, old) for tool, old, index in self.rejected.values() if tool == name]
        return [old for index, old in rounds if index == rounds[0][0] < self.round_count]


def check_retry(
    schema: type[BaseModel], rejected: list[Any], arguments: dict[str, Any], said: Said
) -> list[str]:
    """A retry may change a value only to one that the user said, or drop one that they did not."""
    # A schema may know more spellings, such as a city for an airport code.
    judge: Callable[..., dict[str, bool]] = getattr(schema, "judge_grounding", lambda *_: {})
    grounded = judge(arguments, said) if rejected else {}

    def list_errors(old: Any) -> list[str]:
        old = old if isinstance(old, dict) else {}
        errors: list[str] = []
        for key in dict.fromkeys([*arguments, *old]):
            before, after = old.get(key), arguments.get(key)
            if after is None and before is not None and is_mentioned(before, said):
                errors.append(Unconfirmed(f"{key} {before} was left out"))
            elif after not in (None, before) and not grounded.get(key, is_mentioned(after, said)):
                errors.append(Unconfirmed(f"the user did not say {key} {after}"))
        return errors

    return min(map(list_errors, rejected), key=len, default=[])
