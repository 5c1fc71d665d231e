"""Three providers against one real Ollama server, which .ci/run starts."""

import os
from datetime import date

import pytest
import requests
from pydantic import BaseModel

from scripts.ollama_model import NAME, TINY, TINY_CONTEXT
from shared import LabError, TokenMeter, clock, with_reflection
from shared.classroom.guardrails.travel import RECALL, build_system_prompt
from shared.memory import history
from shared.models import get_models, providers
from shared.models.completion import complete
from tests.scripted import create_guardrail, create_travel_agent, format_future_date, get_bookings

URL = os.environ.get("LAB_TEST_OLLAMA")
pytestmark = pytest.mark.skipif(not URL, reason="LAB_TEST_OLLAMA does not name a server")


class Total(BaseModel, extra="forbid"):
    total: int


@pytest.fixture(params=["ollama", "openai", "anthropic"])
def model(request, monkeypatch):
    settings = {"MODEL_PROVIDER": request.param, "ACTOR_MODEL": NAME, "CRITIC_MODEL": TINY}
    addresses = {"OLLAMA_HOST": URL, "OPENAI_BASE_URL": f"{URL}/v1", "ANTHROPIC_BASE_URL": URL}
    for name, value in (settings | addresses).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(providers, "MAX_REPLY_TOKENS", 200)
    return get_models().actor


def test_lesson_1s_story(model, tmp_path):
    def restart_agent():
        return create_travel_agent(
            model, tmp_path, [create_guardrail()], system_prompt=build_system_prompt()
        )

    clock.pin(date(2027, 1, 5))  # a model this small may answer another day's prompt differently
    agent = restart_agent()
    for cabin in ("ultra", "economy"):
        agent(f"Book a flight from JFK to LAX on {format_future_date(60)} in {cabin} class.")
    assert history.is_rejection(history.list_results(agent.messages)[0])
    meter = TokenMeter()
    restarted = meter.watch(restart_agent(), "recall")
    assert "ultra" not in str(history.list_calls(restarted.messages)).lower()
    assert "ultra" in history.get_text(restarted.messages[0])
    # Whether so small a model calls the tool again after its own question varies by processor.
    assert get_bookings(restarted) == get_bookings(agent)
    assert {booking["cabin_class"] for booking in get_bookings(restarted)} <= {"economy"}
    restarted(RECALL)
    assert meter.tokens == restarted.event_loop_metrics.accumulated_usage["totalTokens"] > 0


def test_one_reflection_run(model):
    result = with_reflection(
        'Reply with only JSON: {"total": number}',
        "The total is 1250 dollars.",
        ["The total agrees with the source."],
        max_iterations=1,
        schema=Total,
    )
    assert result.output == {"total": 1250}
    assert [(call.role, call.model) for call in result.calls] == [("actor", NAME), ("critic", TINY)]


def test_token_counts_are_the_servers_own(model):
    system, question = "Answer in one word.", "What is the capital of France?"
    chat = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    body = {"model": NAME, "messages": chat, "stream": False, "options": {"temperature": 0}}
    direct = requests.post(f"{URL}/api/chat", json=body, timeout=300).json()
    call = complete(model, system, question).call
    assert (call.input_tokens, call.output_tokens) == (
        direct["prompt_eval_count"],
        direct["eval_count"],
    )


def test_no_prompt_is_truncated_silently(model, monkeypatch):
    monkeypatch.setattr(providers, "MAX_REPLY_TOKENS", 1)
    tiny, words = get_models().critic, TINY_CONTEXT + 200
    try:
        read = complete(tiny, "Be brief.", " word" * words).call.input_tokens
    except LabError as error:
        assert "would cut" in str(error)
    else:
        assert read > words
