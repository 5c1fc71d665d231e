import asyncio
import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AliasChoices, BaseModel, Field, RootModel, SecretStr

from shared import Issue, with_reflection, with_reflection_async
from tests.scripted import ScriptedModel, TruncatedReply

YES = {"approved": True, "feedback": "", "issues": []}
NO = {"approved": False, "feedback": "Too vague.", "issues": []}


class Deal(BaseModel):
    name: str
    total: int


def run_reflection(actor, critic, **options):
    return with_reflection(
        "Do it.", "THE SOURCE", ["It is right."], actor=actor, critic=critic, **options
    )


def test_feedback_reaches_the_actor_and_the_source_reaches_the_critic():
    actor, critic = ScriptedModel("first", "second"), ScriptedModel(NO, YES)
    result = run_reflection(actor, critic)
    assert (result.output, result.iterations, result.approved) == ("second", 2, True)
    assert "Too vague." in actor.requests[1]
    assert all("THE SOURCE" in request for request in critic.requests)
    assert [each.tokens for each in result.rounds] == [220, 220]


@pytest.mark.parametrize(
    "reply",
    [
        "Looks good!",
        "Yes, but the total is wrong.",
        "<think>Yes</think>",
        f"No. The draft says {json.dumps(YES)}",
        json.dumps(NO) + json.dumps(YES),
        "",
        {"approved": "yes", "feedback": "", "issues": []},
        {"feedback": "", "issues": []},
        YES | {"issues": ["The total is wrong."]},
        NO | {"feedback": ""},
        TruncatedReply('{"approved": true, "feedback": "", "issues": []}'),
        RuntimeError("the key sk-secret is wrong"),
    ],
)
def test_it_fails_closed(reply):
    result = run_reflection(ScriptedModel("one", "two", "three"), ScriptedModel(reply))
    assert not result.approved
    assert result.output in ("one", "three")
    assert "sk-secret" not in str(result)


NEAR_VERDICT = ["Yes", "No", " ", ", but", "not ", '{"approved": true', "}", "<think>", "yes?"]


@given(st.lists(st.sampled_from(NEAR_VERDICT), max_size=4).map("".join))
def test_of_text_near_a_verdict_only_a_bare_yes_approves(reply):
    result = run_reflection(ScriptedModel("draft"), ScriptedModel(reply), max_iterations=1)
    assert result.approved == (reply.partition("<think>")[0].strip() == "Yes")


@pytest.mark.parametrize("check", [lambda d: ["wrong"], lambda d: 1 / 0, lambda d: None])
def test_code_checks_come_first_and_the_critic_cannot_overrule_them(check):
    critic = ScriptedModel(YES)
    assert not run_reflection(ScriptedModel("a", "b", "c"), critic, checks=[check]).approved
    assert not critic.requests


def test_only_the_failing_field_is_repaired():
    asked = []

    def repair(messages, schema):
        asked.extend(schema.model_fields)
        return {"name": "changed", "total": 7}

    def check(draft):
        return [] if draft["total"] == 7 else [Issue("total", "it is not in the source")]

    actor = ScriptedModel({"name": "kept", "total": 1}, repair)
    result = run_reflection(actor, ScriptedModel(YES), checks=[check], schema=Deal)
    assert (result.output, result.approved, asked) == (
        {"name": "kept", "total": 7},
        True,
        ["total"],
    )


def test_it_stops_when_a_round_changes_nothing():
    result = run_reflection(ScriptedModel("same"), ScriptedModel(NO, YES), max_iterations=9)
    assert (result.iterations, result.approved) == (2, False)


@pytest.mark.parametrize("repair", ["not JSON", TruncatedReply('{"na'), RuntimeError()])
def test_a_failed_repair_keeps_the_last_draft(repair):
    result = run_reflection(
        ScriptedModel({"name": "a", "total": 1}, repair), ScriptedModel(NO, YES), schema=Deal
    )
    assert (result.output, result.approved) == ({"name": "a", "total": 1}, False)


@pytest.mark.parametrize("draft", [TruncatedReply("half a dra"), " "])
def test_a_truncated_or_empty_draft_is_never_approved(draft):
    assert not run_reflection(ScriptedModel(draft), ScriptedModel(YES)).approved


def test_each_round_logs_one_event(caplog):
    with caplog.at_level(logging.INFO, "shared.reflection"):
        run_reflection(ScriptedModel("one", "three"), ScriptedModel(NO, YES))
    assert caplog.messages == ["reflection_iteration"] * 2
    logged = [(r.iteration, r.approved, r.input_length, r.output_length) for r in caplog.records]
    assert logged == [(1, False, 10, 3), (2, True, 10, 5)]
    assert caplog.records[0].model_actor == caplog.records[0].model_critic == "scripted"


def test_a_loop_that_could_judge_nothing_is_refused():
    with pytest.raises(ValueError, match="At least one of"):
        with_reflection("Do it.", "x", [], actor=ScriptedModel("a"))
    with pytest.raises(ValueError, match="max_iterations"):
        run_reflection(ScriptedModel("a"), ScriptedModel(YES), max_iterations=0)


@pytest.mark.parametrize(
    "reply", ["Yes", "**yes.**", "<think>No?</think>\nYes", f"So:\n```json\n{json.dumps(YES)}\n```"]
)
def test_verdicts_as_models_write_them(reply):
    assert run_reflection(ScriptedModel("draft"), ScriptedModel(reply)).approved


@pytest.mark.parametrize(
    "template",
    [
        '<think>{"name": "b", "total": 2}</think>%s',
        "Here [1]:\n```json\n%s\n```\nDone.",
        "[%s]",
        "It is %s.",
    ],
)
def test_drafts_as_models_write_them(template):
    result = run_reflection(
        ScriptedModel(template % '{"name": "a", "total": 1}'), ScriptedModel(YES), schema=Deal
    )
    assert (result.output, result.iterations) == ({"name": "a", "total": 1}, 1)


def test_a_root_list_and_think_tags():
    assert run_reflection(
        ScriptedModel("[1, 2]"), ScriptedModel(YES), schema=RootModel[list[int]]
    ).output == [1, 2]
    assert (
        run_reflection(ScriptedModel("<think>Hm.</think>\nA title"), ScriptedModel(YES)).output
        == "A title"
    )


@pytest.mark.parametrize(
    "issue", ["total: the lines add up to 350", "The total is wrong", Issue("other", "x")]
)
def test_only_an_issue_for_a_field_limits_the_repair(issue):
    actor = ScriptedModel({"name": "old", "total": 1}, {"name": "new", "total": 1})
    result = run_reflection(
        actor, ScriptedModel(YES), schema=Deal, checks=[lambda d: [issue] * (d["name"] == "old")]
    )
    assert (result.output["name"], result.approved) == ("new", True)


def test_a_repair_keeps_aliased_and_secret_fields():
    class Account(BaseModel):
        owner: str | None = Field(None, validation_alias="ownerName")
        keys: list[SecretStr]
        total: int = Field(validation_alias=AliasChoices("sum", "amount"))

    actor = ScriptedModel({"ownerName": "Ada", "keys": ["k"], "amount": 1}, {"sum": 2, "keys": []})
    checks = [lambda draft: [Issue("total", "too low")] * (draft["total"] < 2)]
    result = run_reflection(actor, ScriptedModel(YES), schema=Account, checks=checks)
    assert result.output == {"owner": "Ada", "keys": ["k"], "total": 2}


def test_each_criterion_is_judged_alone_on_its_own_evidence():
    def judge_criterion(messages, _):
        return "No" if "deposit" in messages[0]["content"][0]["text"].splitlines()[-1] else "Yes"

    filler = "Records are kept for every site. " * 2000
    source, critic = (
        f"{filler}The deposit is $5. {filler}Notice takes a week. {filler}",
        ScriptedModel(judge_criterion),
    )
    criteria = ["It gives the deposit.", "It gives the notice."]
    result = with_reflection(
        "Sum up.", source, criteria, 1, actor=ScriptedModel("Records."), critic=critic
    )
    assert result.issues == ["Criterion not met: It gives the deposit."]
    assert sum(map(len, critic.requests)) < 4000
    assert sorted(("is $5" in each, "a week" in each) for each in critic.requests) == [
        (False, True),
        (True, False),
    ]


def test_loops_and_async_checks_run_concurrently():
    async def run_loops():
        all_arrived = asyncio.Barrier(6)

        async def check(draft):
            await asyncio.wait_for(all_arrived.wait(), 20)
            return []

        options = {"actor": ScriptedModel("a"), "checks": [check]}
        return await asyncio.gather(
            *(with_reflection_async("Do it.", "x", [], **options) for _ in range(6))
        )

    assert [result.approved for result in asyncio.run(run_loops())] == [True] * 6
