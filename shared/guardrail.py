"""The memory guardrail: a hook that checks each write before the tool runs."""

import asyncio
import copy
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import BaseModel
from strands import hooks

from shared.errors import LabError
from shared.memory import history
from shared.memory.arguments import build_arguments, list_secret_names
from shared.memory.audit import append_record, read_records
from shared.memory.checks import Check, run_check
from shared.memory.turn import Turn, check_retry
from shared.memory.user_words import Said, Unconfirmed, collect_said, mark_user_text
from shared.parsing.text import is_spanish
from shared.settings import load_settings
from shared.validator import parse_entry

FIRST, LAST = -math.inf, math.inf  # hook orders before and after all of the SDK's
MAX_FAILED_ROUNDS = 4  # consecutive, for one user message
MAX_ROUNDS = 50  # of tool calls of any kind, for one user message
UNAVAILABLE = "this tool is not available"
REPEATED = "This exact call has already succeeded, so it was not run again."
ASK = "Nothing was saved. Retry only with values that the user gave. Otherwise ask them."
CONFIRM = "Nothing was saved. Tell the user every value, and ask them to confirm."
STOPPED = "I could not finish that. Please check what was saved, and tell me the details again."
STOPPED_ES = "No pude terminar. Compruebe lo que se guardó y repítame los datos, por favor."

logger = logging.getLogger(__name__)


class MemoryGuardrailHook(hooks.HookProvider):
    """Lets a tool run only if it is read-only, or its input passes its schema and the checks.

    `checks` run in order until one fails, so put a costly one last. Give a list for all the
    guarded tools, or a dict with a list for each. A tool in `repeatable` may run twice with the
    same arguments in one turn. Rejections are appended to `audit_file`.
    """

    def __init__(
        self,
        schemas: Mapping[str, type[BaseModel]],
        read_only: Iterable[str] = (),
        checks: Sequence[Check] | Mapping[str, Sequence[Check]] = (),
        audit_file: str | Path | None = None,
        repeatable: Iterable[str] = (),
    ) -> None:
        self.schemas = dict(schemas)
        self.read_only = {read_only} if isinstance(read_only, str) else set(read_only)
        self.repeatable = {repeatable} if isinstance(repeatable, str) else set(repeatable)
        self.checks = checks if isinstance(checks, Mapping) else dict.fromkeys(schemas, checks)
        self.audit_file = Path(audit_file or load_settings().audit_file)
        self._turns: WeakKeyDictionary[Any, Turn] = WeakKeyDictionary()
        self._session_ids: set[str] = set()
        if conflicting := self.read_only & self.schemas.keys():
            raise LabError(
                f"{sorted(conflicting)} have a schema and are read-only too. Choose one."
            )
        if unknown := (self.checks.keys() | self.repeatable) - self.schemas.keys():
            raise LabError(f"{sorted(unknown)} have options but no schema. Check the spelling.")

    def register_hooks(self, registry: hooks.HookRegistry, **kwargs: Any) -> None:
        # Last, so that the session is restored by then, and no other hook changes the input.
        registry.add_callback(hooks.AgentInitializedEvent, self._clean_history, order=LAST)
        registry.add_callback(hooks.BeforeToolCallEvent, self._check_call, order=LAST)
        registry.add_callback(hooks.AfterToolCallEvent, self._finish_call, order=LAST)
        registry.add_callback(hooks.AfterToolsEvent, self._finish_round, order=LAST)
        # First, so that no plugin has added text yet, and the session saves the markers.
        registry.add_callback(hooks.BeforeInvocationEvent, self._start_turn, order=FIRST)
        registry.add_callback(hooks.MessageAddedEvent, self._mark_messages, order=FIRST)

    def audit_trail(self, session_id: str | None = None) -> list[dict[str, Any]]:
        """The records of `session_id`, or else of the sessions that this hook has served."""
        return read_records(self.audit_file, {session_id} if session_id else self._session_ids)

    async def _check_call(self, event: hooks.BeforeToolCallEvent) -> None:
        name, tool = event.tool_use["name"], event.selected_tool
        if event.cancel_tool or (tool and tool.tool_type == "structured_output"):
            return  # it will not run, or it is only how Strands returns a typed answer
        is_swapped = tool and tool.tool_name != name
        if name in self.read_only and not is_swapped:
            return
        if not event.invocation_context:  # a direct tool call is a turn of its own
            self._turns[event.agent] = Turn()
        turn, said = self._get_turn(event.agent), collect_said(event.agent.messages, self.schemas)
        if is_swapped or name not in self.schemas:
            cause = (
                "another hook swapped it"
                if is_swapped
                else "give it a schema, or list it in read_only"
            )
            logger.warning("MemoryGuardrailHook refused the tool %s: %s.", name, cause)
            await self._reject_call(event, said, [UNAVAILABLE])
            return
        arguments, errors = await self._judge_call(event, said)
        if errors:
            await self._reject_call(event, said, errors)
        elif name in self.repeatable or turn.claim_write(
            name, arguments, event.tool_use["toolUseId"]
        ):
            event.tool_use = {**event.tool_use, "input": arguments}
        else:
            event.cancel_tool = REPEATED

    async def _judge_call(
        self, event: hooks.BeforeToolCallEvent, said: Said
    ) -> tuple[dict[str, Any], list[str]]:
        name, given = event.tool_use["name"], event.tool_use.get("input")
        entry, errors = parse_entry(given, self.schemas[name], forbid_extra=True)
        if entry is None or not isinstance(given, dict):
            return {}, errors
        spec = event.selected_tool.tool_spec["inputSchema"]["json"] if event.selected_tool else {}
        parameters = spec.get("properties", {})
        arguments = build_arguments(entry, given, parameters)
        if parameters and not spec.get("additionalProperties"):  # Strands would drop the others
            errors = [f"{key} is not an argument of this tool" for key in given.keys() - parameters]
        retried = self._get_turn(event.agent).list_retried(name)
        errors = errors or check_retry(self.schemas[name], retried, arguments, said)
        context = {"agent": event.agent, "invocation_state": event.invocation_state}
        for check in self.checks.get(name, ()):
            errors = errors or await run_check(check, copy.deepcopy(arguments), said, **context)
        return arguments, errors

    async def _reject_call(
        self, event: hooks.BeforeToolCallEvent, said: Said, errors: list[str]
    ) -> None:
        name, given = event.tool_use["name"], event.tool_use.get("input")
        turn = self._get_turn(event.agent)
        advice = CONFIRM if all(isinstance(each, Unconfirmed) for each in errors) else ASK
        event.cancel_tool = f"{history.REJECTED}{'; '.join(errors).rstrip('.')}. {advice}"
        turn.rejected[event.tool_use["toolUseId"]] = name, given, turn.round_count
        self._session_ids.add(event.agent.session_id)
        await asyncio.to_thread(
            append_record,
            self.audit_file,
            list_secret_names(self.schemas[name]) if name in self.schemas else (),
            session=event.agent.session_id,
            said=said.rpartition("\n")[2],
            tool=name,
            input=given,
            errors=errors,
        )

    def _finish_call(self, event: hooks.AfterToolCallEvent) -> None:
        if event.result.get("status") == "error":  # a write that failed may be retried
            self._get_turn(event.agent).release_write(event.tool_use["toolUseId"])

    def _finish_round(self, event: hooks.AfterToolsEvent) -> None:
        """The model writes the reply. The turn is ended here only at a round limit."""
        turn, messages = self._get_turn(event.agent), history.split_turns(event.agent.messages)[-1]
        turn.mark_rejections(event.message)
        if outcome := history.get_outcome([*messages, event.message], self.schemas):
            history.set_marker(messages[0], history.OUTCOME_KEY, outcome)
        turn.count_round(history.list_calls(messages[-1:]), history.list_results([event.message]))
        if turn.failed_round_count >= MAX_FAILED_ROUNDS or turn.round_count >= MAX_ROUNDS:
            event.end_turn = STOPPED_ES if is_spanish(history.get_text(messages[0])) else STOPPED

    def _start_turn(self, event: hooks.BeforeInvocationEvent) -> None:
        turn = self._get_turn(event.agent)
        is_new = turn.context is not event.invocation_context  # or else a plugin resumed it
        if is_new and event.messages:  # an answer to an interrupt has none, and continues the turn
            turn = self._turns[event.agent] = Turn()
        if is_new:
            turn.context = event.invocation_context
            turn.earlier_ids = set(map(id, event.agent.messages))
        for message in event.messages or ():
            mark_user_text(message, is_from_user=is_new)

    def _mark_messages(self, event: hooks.MessageAddedEvent) -> None:
        """An intervention's feedback raises no event, so it is found when the next message does."""
        turn = self._get_turn(event.agent)
        turn.mark_rejections(event.message)
        for message in event.agent.messages if event.invocation_context else [event.message]:
            is_marked = history.get_marker(message, history.USER_BLOCKS_KEY) is not None
            if not is_marked and id(message) not in turn.earlier_ids:
                mark_user_text(message, is_from_user=False)

    def _clean_history(self, event: hooks.AgentInitializedEvent) -> None:
        agent = event.agent
        self._session_ids.add(agent.session_id)
        saved = agent.take_snapshot(include=["interrupt_state"]).data["interrupt_state"]
        # A call that waits for a person's approval is unfinished on purpose, and must stay.
        count = len(agent.messages) - bool(saved["activated"])
        cleaned = history.remove_rejected_calls(agent.messages[:count], self.schemas)
        if cleaned != agent.messages[:count]:  # a new list, as the old one may be the caller's
            agent.messages = cleaned + agent.messages[count:]

    def _get_turn(self, agent: Any) -> Turn:
        return self._turns.setdefault(agent, Turn())
