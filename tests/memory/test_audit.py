import sys

import pytest
from strands import Agent

from shared.duffel_tools import book_flight
from shared.memory import audit
from tests.scripted import ScriptedModel, build_call, create_guardrail


@pytest.fixture
def path(tmp_path):
    return tmp_path / "audit.jsonl"


def cause_rejection(hook, said="Go.", **changes):
    model = ScriptedModel("Hello.", build_call(cabin_class="ultra", **changes), "Which cabin?")
    agent = Agent(model, tools=[book_flight], hooks=[hook], callback_handler=None)
    agent("An unrelated message.")
    agent(said)
    return agent.session_id


def test_a_torn_line_damages_no_other_record(path, caplog):
    path.write_bytes(b'{"session": "\xe2')
    cause_rejection(hook := create_guardrail())
    assert [record["said"] for record in hook.audit_trail()] == ["Go."]
    assert "Line 1" in caplog.text


def test_secrets_and_unrelated_messages_are_not_stored(path):
    cause_rejection(create_guardrail(), "Use hunter2 and 4242 4242 4242 4242.", password="hunter2")
    assert not [word for word in ("hunter2", "4242", "unrelated") if word in path.read_text()]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_an_existing_file_becomes_private(path):
    path.touch(0o644)
    cause_rejection(create_guardrail())
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_hook_reads_only_the_sessions_that_it_served():
    session_id = cause_rejection(create_guardrail(), "Mine.")
    cause_rejection(hook := create_guardrail(), "Yours.")
    assert [record["said"] for record in hook.audit_trail()] == ["Yours."]
    assert [record["said"] for record in hook.audit_trail(session_id)] == ["Mine."]


def test_rotation_keeps_the_order_and_logs_each_deletion(path, monkeypatch, caplog):
    monkeypatch.setattr(audit, "MAX_FILE_BYTES", 1)
    for number in range(7):
        audit.append_record(path, session="a", said="", tool="t", input=number, errors=[])
    assert [record["input"] for record in audit.read_records(path, {"a"})] == [2, 3, 4, 5, 6]
    assert caplog.text.count("being deleted") == 2
