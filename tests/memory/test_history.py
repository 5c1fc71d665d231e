import asyncio
import copy
import json
import shutil
import subprocess
import sys
from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from strands import Agent
from strands.hooks import MessageAddedEvent
from strands.session import FileSessionManager

from benchmarks.travel_arms import build_trimming_config
from shared import FLIGHT_SCHEMA, LabError, clock, follows_from_request, remember, set_aside_invalid
from shared.memory import history
from tests.docs_samples import ROOT
from tests.scripted import (
    ScriptedModel,
    build_call,
    create_guardrail,
    create_travel_agent,
    format_future_date,
    get_bookings,
    has_paired_calls,
)

ULTRA = build_call(cabin_class="ultra")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(params=["snapshot", "log"])
def restore_agent(request, tmp_path):
    def create_agent(*steps, hooks=(), **options):
        if request.param == "log":
            options["session_manager"] = FileSessionManager("trip", str(tmp_path / "log"))
        hook = create_guardrail(checks=[follows_from_request])
        return create_travel_agent(
            ScriptedModel(*steps or [""]), tmp_path, [*hooks, hook], **options
        )

    return create_agent


def test_a_request_is_completed_after_a_restore(restore_agent):
    restore_agent(ULTRA, "Which cabin?")(f"JFK to LAX on {format_future_date(30)} in ultra class")
    agent = restore_agent(build_call(cabin_class="business"), "Done.")
    agent("Business, please")
    assert [each["cabin_class"] for each in get_bookings(agent)] == ["business"]


def test_only_the_rejected_call_is_left_out(restore_agent):
    said = f"I use a wheelchair. JFK to LAX on {format_future_date(30)} in economy."
    restore_agent([*build_call(), *ULTRA], "One is booked. Which cabin?")(said)
    for _ in range(2):
        messages = restore_agent().messages
        assert [call["input"]["cabin_class"] for call in history.list_calls(messages)] == [
            "economy"
        ]
        assert [*map(history.get_text, messages)] == [said, "", "", "One is booked. Which cabin?"]
        assert has_paired_calls(messages)


def test_the_user_confirms_a_competing_value_after_a_restore(restore_agent):
    call = build_call(departure_date=format_future_date(31))
    restore_agent("Noted.")(f"JFK to LAX on {format_future_date(30)} in economy.")
    agent = restore_agent(
        call, f"JFK to LAX on {format_future_date(31)} in economy. Is that right?"
    )
    agent(f"No, {format_future_date(31)} instead.")
    assert not get_bookings(agent)
    agent = restore_agent(call, "Done.")
    agent("Sí")
    assert [each["departure_date"] for each in get_bookings(agent)] == [format_future_date(31)]


def test_a_call_that_was_never_judged_stays_out(restore_agent):
    agent = restore_agent()
    call = {"toolUse": {"toolUseId": "a", "name": "book_flight", "input": ULTRA[0][1]}}
    for role, block in (("user", {"text": "Go."}), ("assistant", call)):
        agent.messages.append({"role": role, "content": [block]})
        event = MessageAddedEvent(agent=agent, message=agent.messages[-1])
        asyncio.run(agent.hooks.invoke_callbacks_async(event))
    for _ in range(3):
        agent = restore_agent("Hello.")
        assert not history.list_calls(agent.messages)
        agent("Hello.")
    assert history.get_text(agent.messages[0]) == "Go."


def test_an_ordinary_reply_is_not_a_marker():
    messages = [
        {"role": "user", "content": [{"text": "Is my draft kept?"}]},
        {"role": "assistant", "content": [{"text": "I did not save that: it was empty."}]},
    ]
    expected = copy.deepcopy(messages)
    assert (
        Agent(ScriptedModel(""), messages, hooks=[create_guardrail()]).messages
        == messages
        == expected
    )


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.booleans(), min_size=1, max_size=6), st.sampled_from([None, 3, 4, 5, 8]))
def test_no_order_of_requests_or_trimming_leaks_a_rejection(tmp_path_factory, are_valid, kept):
    directory = tmp_path_factory.mktemp("memory")

    def create_agent(model):
        trimming = kept and build_trimming_config(kept)
        return create_travel_agent(model, directory, [create_guardrail()], context_manager=trimming)

    steps = [
        *(build_call(departure_date=format_future_date(index)) if is_valid else ULTRA, "Reply.")
        for index, is_valid in enumerate(are_valid)
    ]
    agent = create_agent(ScriptedModel(*steps))
    for _ in are_valid:
        agent("Book it.")
    later = ScriptedModel("Here they are.")
    agent = create_agent(later)
    agent("What is booked?")
    assert "ultra" not in later.requests[0]
    assert json.loads(later.requests[0])[0]["role"] == "user"
    assert has_paired_calls(agent.messages)
    assert len(get_bookings(agent)) == sum(are_valid)


@pytest.mark.parametrize("kill_index", [4, 11, 16, 27])
def test_a_killed_process_loses_no_confirmed_booking(tmp_path, kill_index):
    command = [sys.executable, "-m", "tests.killed_booking", tmp_path, str(kill_index)]
    killed = subprocess.run(command, capture_output=True, text=True)
    assert killed.returncode != 0
    assert "Traceback" not in killed.stderr

    later = ScriptedModel("Here they are.")
    agent = create_travel_agent(later, tmp_path, [create_guardrail()])
    assert has_paired_calls(agent.messages)
    agent("What is booked?")
    assert '"ultra"' not in later.requests[0]
    assert set(killed.stdout.split()) <= {b["departure_date"] for b in get_bookings(agent)}
    assert {b["cabin_class"] for b in get_bookings(agent)} <= {"economy"}


def test_format_1_opens_whole(tmp_path):
    shutil.copytree(ROOT / "tests" / "data" / "stored-v1", tmp_path, dirs_exist_ok=True)
    stored = json.loads(next(tmp_path.rglob("snapshot_latest.json")).read_bytes())["data"]
    clock.pin(date(2027, 1, 8))
    hook = create_guardrail(audit_file=tmp_path / "rejections.jsonl", checks=[follows_from_request])
    call = build_call(destination="SFO", departure_date="2027-03-06", cabin_class="first")
    agent = create_travel_agent(ScriptedModel(call, "Done."), tmp_path / "memory", [hook])

    assert agent.state.get() == stored["state"]
    texts = [
        [*filter(None, map(history.get_text, m))] for m in (agent.messages, stored["messages"])
    ]
    assert texts[0] == texts[1]
    assert [call["toolUseId"] for call in history.list_calls(agent.messages)] == ["t3-0"]
    assert [each["input"]["cabin_class"] for each in hook.audit_trail()] == ["ultra", "royal"]
    agent("First class, then.")
    assert len(get_bookings(agent)) == 2


def test_an_invalid_entry_is_set_aside_and_a_past_flight_is_not(tmp_path):
    create_travel_agent(ScriptedModel(ULTRA, build_call(), "Done."), tmp_path)("Go.")
    clock.pin(clock.today() + timedelta(365))
    agent = create_travel_agent(ScriptedModel(""), tmp_path)
    (report,) = set_aside_invalid(agent, "bookings", FLIGHT_SCHEMA)
    assert report["entry"]["cabin_class"] == "ultra"
    assert [error.split()[0] for error in report["errors"]] == ["cabin_class"]
    assert [b["cabin_class"] for b in get_bookings(agent)] == ["economy"]
    assert set_aside_invalid(agent, "bookings", FLIGHT_SCHEMA) == []
    assert agent.state.get("bookings_set_aside") == [report]


def test_remember_takes_one_field_name():
    agent = Agent(ScriptedModel(""))
    for origin in ("JFK", "BOS", "BOS"):
        remember(agent, "trips", {"origin": origin}, same="origin")
    assert agent.state.get("trips") == [{"origin": "JFK"}, {"origin": "BOS"}]
    with pytest.raises(LabError, match="orgin"):
        remember(agent, "trips", {"origin": "LAX"}, same="orgin")


@pytest.mark.parametrize("kept", [4, 6, 8, 10])
def test_trimming_does_not_let_the_first_request_compete_with_later_ones(tmp_path, kept):
    hook = create_guardrail(checks=[follows_from_request])
    for index in range(5):
        day, cabins = format_future_date(index), ["ultra", "economy"][index % 3 > 0 :]
        for cabin in cabins:
            model = ScriptedModel(build_call(departure_date=day, cabin_class=cabin), "Reply.")
            agent = create_travel_agent(
                model, tmp_path, [hook], context_manager=build_trimming_config(kept)
            )
            agent(f"JFK to LAX on {day} in {cabin} class.")
    assert len(get_bookings(agent)) == 5
