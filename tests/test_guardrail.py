import asyncio

import pytest
from pydantic import BaseModel, create_model
from strands import tool
from strands.hooks import BeforeToolCallEvent, HookOrder

from benchmarks.travel_arms import build_trimming_config
from shared import (
    FLIGHT_SCHEMA,
    LabError,
    MemoryGuardrailHook,
    fare_matches_duffel,
    follows_from_request,
)
from shared.guardrail import REPEATED, STOPPED
from shared.memory import history
from tests.scripted import (
    ScriptedModel,
    build_call,
    create_flight,
    create_guardrail,
    create_travel_agent,
    format_future_date,
    get_bookings,
    get_result_texts,
    has_paired_calls,
)

ULTRA = build_call(cabin_class="ultra")


def test_without_a_guard_the_bad_booking_survives_a_restart(tmp_path, fares):
    create_travel_agent(ScriptedModel(ULTRA, "Done."), tmp_path)("Ultra, please.")
    assert (
        get_bookings(create_travel_agent(ScriptedModel(""), tmp_path))[0]["cabin_class"] == "ultra"
    )
    assert len(fares.searches) == 2


def test_the_model_asks_in_its_own_streamed_words(tmp_path, fares):
    agent = create_travel_agent(
        ScriptedModel(ULTRA, "¿Qué cabina quiere?"), tmp_path, [create_guardrail()]
    )

    async def collect_text():
        return "".join([event.get("data", "") async for event in agent.stream_async("Ultra.")])

    assert asyncio.run(collect_text()) == "¿Qué cabina quiere?"
    assert get_result_texts(agent)[0].startswith("REJECTED: cabin_class")
    assert (get_bookings(agent), fares.searches) == ([], [])


def test_no_tool_output_is_pasted_into_a_reply(tmp_path):
    model = ScriptedModel([("recall_bookings", {}), *ULTRA])  # it never stops calling
    reply = str(create_travel_agent(model, tmp_path, [create_guardrail()])("Go."))
    assert reply.strip() == STOPPED


@pytest.mark.parametrize(
    ("said", "first", "retry", "is_stored"),
    [
        ("In first class.", {"cabin_class": "First Class"}, {"cabin_class": "first"}, True),
        ("From Boston.", {"origin": "Boston"}, {"origin": "BOS"}, True),
        ("In ultra class.", {"cabin_class": "ultra"}, {"cabin_class": "first"}, False),
        ("From Atlantis.", {"origin": "Atlantis"}, {"origin": "ATL"}, False),
    ],
)
def test_a_retry_passes_only_with_the_users_values(tmp_path, said, first, retry, is_stored):
    model = ScriptedModel(build_call(**first), build_call(**retry), build_call(**retry), "Reply.")
    agent = create_travel_agent(model, tmp_path, [create_guardrail()])
    agent(said)
    assert len(get_bookings(agent)) == is_stored


def test_the_tool_gets_canonical_values_and_stores_a_booking_once(tmp_path):
    model = ScriptedModel(build_call(origin="jfk", cabin_class="Economy"), build_call(), "Done.")
    agent = create_travel_agent(model, tmp_path, [create_guardrail()])
    agent("Book it.")
    assert get_bookings(agent) == [create_flight(price=294.4, currency="USD")]


@tool
def save_note(text: str) -> str:
    """Save a note."""
    raise AssertionError("an unlisted tool ran")


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (("save_note", {"text": "x"}), "not available"),
        (("book_fligth", create_flight()), "not available"),
        (("book_flight", ["JFK", "LAX"]), "REJECTED"),
        (("book_flight", create_flight(tier="gold")), "tier"),
    ],
)
def test_an_unlisted_tool_or_invalid_input_is_rejected(tmp_path, call, reason):
    agent = create_travel_agent(
        ScriptedModel([call], "Reply."), tmp_path, [create_guardrail()], [save_note]
    )
    agent("Go.")
    (result,) = history.list_results(agent.messages)
    assert history.is_rejection(result)
    assert reason in history.get_text(result)
    assert not get_bookings(agent)


@pytest.mark.parametrize("order", [HookOrder.DEFAULT, HookOrder.SDK_LAST])
def test_a_later_hook_cannot_change_what_was_checked(tmp_path, order):
    agent = create_travel_agent(ScriptedModel(build_call()), tmp_path, [create_guardrail()])
    agent.hooks.add_callback(
        BeforeToolCallEvent, lambda e: e.tool_use["input"].update(cabin_class="ultra"), order=order
    )
    agent("Go.")
    assert "ultra" in get_result_texts(agent)[0]
    assert not get_bookings(agent)


def test_a_hook_cannot_swap_a_write_in_for_a_read(tmp_path, caplog):
    def swap_tool(event: BeforeToolCallEvent):
        event.selected_tool = event.agent.tool_registry.registry["book_flight"]

    agent = create_travel_agent(
        ScriptedModel([("recall_bookings", ULTRA[0][1])]), tmp_path, [create_guardrail(), swap_tool]
    )
    agent("Go.")
    assert "swapped" in caplog.text
    assert not get_bookings(agent)


@pytest.mark.parametrize("check", [lambda e, s: 1 / 0, lambda e, s: None, lambda e, s: False])
def test_a_check_that_cannot_decide_has_not_passed(tmp_path, check):
    agent = create_travel_agent(
        ScriptedModel(build_call()), tmp_path, [create_guardrail(checks=[check])]
    )
    agent("Go.")
    assert get_result_texts(agent)[0].startswith("REJECTED")
    assert not get_bookings(agent)


def test_parallel_calls_keep_every_good_booking(tmp_path):
    calls = [*build_call(departure_date=format_future_date(n)) for n in range(12)] + ULTRA
    create_travel_agent(ScriptedModel(calls, "Done."), tmp_path, [create_guardrail()])("Go.")
    restarted = create_travel_agent(ScriptedModel(""), tmp_path, [create_guardrail()])
    assert sorted(b["departure_date"] for b in get_bookings(restarted)) == [
        *map(format_future_date, range(12))
    ]


@pytest.mark.parametrize(
    "calls", [ULTRA, build_call(), [("recall_bookings", {})], [("no name!", {})]]
)
def test_a_model_that_never_stops_is_stopped(tmp_path, calls):
    model = ScriptedModel(calls)
    agent = create_travel_agent(model, tmp_path, [create_guardrail()])
    agent("Go.")
    assert len(model.requests) <= 5
    assert has_paired_calls(agent.messages)


def test_a_call_that_waits_for_approval_survives_a_restart(tmp_path):
    def ask_first(event: BeforeToolCallEvent):
        event.interrupt("approval")

    (question,) = create_travel_agent(
        ScriptedModel(build_call()), tmp_path, [ask_first, create_guardrail()]
    )("Go.").interrupts
    agent = create_travel_agent(ScriptedModel("Done."), tmp_path, [ask_first, create_guardrail()])
    agent([{"interruptResponse": {"interruptId": question.id, "response": "yes"}}])
    assert len(get_bookings(agent)) == 1


def test_a_typed_answer_is_not_taken_for_a_write(tmp_path):
    class Count(BaseModel):
        flights: int

    agent = create_travel_agent(
        ScriptedModel([("Count", {"flights": 2})]), tmp_path, [create_guardrail()]
    )
    assert agent("How many?", structured_output_model=Count).structured_output.flights == 2


@pytest.mark.parametrize("kept", [None, 4, 8])
def test_an_earlier_booking_does_not_ground_the_next(tmp_path, fares, kept):
    hook = create_guardrail(checks=[follows_from_request, fare_matches_duffel])
    model = ScriptedModel(build_call(), "Done.", build_call(departure_date=format_future_date(40)))
    agent = create_travel_agent(
        model, tmp_path, [hook], context_manager=kept and build_trimming_config(kept)
    )
    agent(f"JFK to LAX on {format_future_date(30)} in economy.")
    agent(f"And JFK to LAX on {format_future_date(40)}.")
    assert "cabin_class" in hook.audit_trail()[0]["errors"][0]
    assert (
        len(fares.searches) == len(get_bookings(agent)) == 1
    )  # the tool reused the check's search


def test_a_short_correction_is_enough(tmp_path):
    hook = create_guardrail(checks=[follows_from_request])
    agent = create_travel_agent(
        ScriptedModel(ULTRA, "Which cabin?", build_call(), "Done."), tmp_path, [hook]
    )
    agent(f"New York to Los Angeles on {format_future_date(30)} in ultra class.")
    agent("Make it economy.")
    assert len(get_bookings(agent)) == 1


def test_an_audit_file_that_cannot_be_written_still_rejects(tmp_path, caplog):
    agent = create_travel_agent(
        ScriptedModel(ULTRA), tmp_path, [create_guardrail(audit_file=tmp_path)]
    )
    agent("Go.")
    assert get_result_texts(agent)[0].startswith("REJECTED")
    assert "audit trail" in caplog.text


def test_contradictory_settings_are_refused():
    with pytest.raises(LabError, match="read-only"):
        MemoryGuardrailHook({"a": FLIGHT_SCHEMA}, read_only={"a"})
    with pytest.raises(LabError, match="spelling"):
        MemoryGuardrailHook({"a": FLIGHT_SCHEMA}, checks={"b": []})


def test_an_async_check_gets_the_agent_and_the_invocation_state(tmp_path):
    async def check_owner(entry, said, agent, invocation_state):
        return [] if invocation_state["user"] == agent.name else ["not your trip"]

    for user, count in {"other": 0, "owner": 1}.items():
        hook = create_guardrail(checks=[check_owner])
        agent = create_travel_agent(
            ScriptedModel(build_call(), "Reply."), tmp_path / user, [hook], name="owner"
        )
        agent("Go.", invocation_state={"user": user})
        assert len(get_bookings(agent)) == count


def test_a_blocking_check_leaves_the_event_loop_free(tmp_path):
    def check_thread(entry, said):
        with pytest.raises(RuntimeError):
            asyncio.get_running_loop()
        return []

    agent = create_travel_agent(
        ScriptedModel(build_call(), "Done."), tmp_path, [create_guardrail(checks=[check_thread])]
    )
    agent("Go.")
    assert len(get_bookings(agent)) == 1


@pytest.mark.parametrize(
    ("repeatable", "failure_count", "run_count"), [((), 0, 1), ((), 1, 2), ("refund", 0, 3)]
)
def test_a_write_that_succeeded_is_not_repeated(tmp_path, repeatable, failure_count, run_count):
    orders = []

    @tool
    def refund(order: str) -> str:
        """Refund an order."""
        orders.append(order)
        if len(orders) <= failure_count:
            raise OSError
        return "Refunded"

    hook = MemoryGuardrailHook({"refund": create_model("Refund", order=str)}, repeatable=repeatable)
    model = ScriptedModel(*[[("refund", {"order": "A1"})]] * 3, "Done.")
    agent = create_travel_agent(model, tmp_path, [hook], [refund])
    agent("Refund A1.")
    assert len(orders) == run_count
    assert get_result_texts(agent).count(REPEATED) == 3 - run_count
