"""A list of entries in `agent.state`: append to it under a lock, and remove invalid entries."""

import json
import threading
from collections.abc import Sequence
from datetime import date
from typing import Any

from pydantic import BaseModel
from strands import Agent

from shared import clock
from shared.errors import LabError
from shared.validator import validate_entry

# Tools that run in parallel would each read the list, add to it and overwrite the other.
_write_lock = threading.Lock()


def remember(
    agent: Agent, key: str, entry: dict[str, Any], same: Sequence[str] | None = None
) -> dict[str, Any]:
    """Append `entry` to `agent.state[key]`, unless an entry matches it in the `same` fields.

    Returns the entry that is now stored. Without `same`, every field must be equal.
    """
    same = [same] if isinstance(same, str) else same
    if missing := [name for name in same or () if name not in entry]:
        raise LabError(
            f"`same` names {missing}, which the entry does not have. Check the spelling."
        )
    with _write_lock:
        entries = _get_entries(agent, key)
        for old in (old for old in entries if isinstance(old, dict)):
            if all(old.get(name) == entry.get(name) for name in same or [*old, *entry]):
                return old
        days = agent.state.get(f"{key}_written_on") or {}
        agent.state.set(
            f"{key}_written_on", days | {_serialize_entry(entry): clock.today().isoformat()}
        )
        agent.state.set(key, [*entries, entry])
    return entry


def set_aside_invalid(
    agent: Agent, key: str, schema: type[BaseModel], written_on: date | None = None
) -> list[dict[str, Any]]:
    """Move the entries that fail the schema to `<key>_set_aside`, and report them.

    Each is judged on the day that `remember` wrote it, so a flight that has since been taken
    stays. An entry with no such day is judged on `written_on`, or else today.
    The change is saved with the agent's next turn, or by the session manager's `sync_agent`.
    """
    with _write_lock:
        days = agent.state.get(f"{key}_written_on") or {}
        kept, report = [], []
        for entry in _get_entries(agent, key):
            day = days.get(_serialize_entry(entry))
            judged_on = date.fromisoformat(day) if day else written_on or clock.today()
            valid, errors = validate_entry(entry, schema, today=judged_on)
            if valid:
                kept.append(entry)
            else:
                report.append({"entry": entry, "errors": errors, "judged_on": str(judged_on)})
        agent.state.set(f"{key}_set_aside", _get_entries(agent, f"{key}_set_aside") + report)
        agent.state.set(key, kept)
    return report


def _get_entries(agent: Agent, key: str) -> list[Any]:
    entries = agent.state.get(key)
    if not isinstance(entries, list | None):
        raise LabError(f"agent.state[{key!r}] is not a list. Name a key that holds a list.")
    return entries or []


def _serialize_entry(entry: object) -> str:
    return json.dumps(entry, sort_keys=True)
