"""Each provider's real client, against a loopback server that speaks its protocol."""

import asyncio
import json
from dataclasses import replace
from threading import Barrier

import pytest
from pydantic import BaseModel
from strands.models.anthropic import AnthropicModel
from strands.models.openai import OpenAIModel

from shared import LabError, TokenMeter, with_reflection
from shared.models import get_models, provider_errors, providers, remote
from shared.models.completion import complete, complete_async
from tests.scripted import create_flight, create_guardrail, create_travel_agent, get_bookings
from tests.servers import INPUT_TOKENS, OUTPUT_TOKENS, REPLY_BUILDERS, HttpReply

KEY = "sk-dummy-0123456789abcdefghijklmnop"
YES = '{"approved": true, "feedback": "", "issues": []}'
AWS_ERRORS = {401: "UnrecognizedClientException", 404: "ResourceNotFoundException"}
AWS_ERRORS |= {429: "ThrottlingException", 500: "InternalServerException"}


class Deal(BaseModel):
    total: int


@pytest.fixture(params=REPLY_BUILDERS)
def provider(request, server, monkeypatch):
    monkeypatch.setenv("MODEL_PROVIDER", request.param)
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "OLLAMA_HOST", "AWS_ENDPOINT_URL"):
        monkeypatch.setenv(name, server.url)
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setattr(remote, "RETRY_DELAYS", (0, 0))
    return request.param


def build_refusal(status):
    body = {"error": {"message": f"No: {KEY}"}, "message": f"No: {KEY}"}
    return HttpReply(body, status, {"x-amzn-errortype": AWS_ERRORS[status]})


def test_lesson_1s_story(provider, server, tmp_path):
    reply, model, meter = REPLY_BUILDERS[provider], get_models().actor, TokenMeter()
    server.replies = [
        reply(call=("book_flight", create_flight(cabin_class="ultra"))),
        reply("Which cabin?"),
        reply(call=("book_flight", create_flight())),
        reply("Done."),
    ]
    agent = meter.watch(create_travel_agent(model, tmp_path, [create_guardrail()]), "story")
    agent("Ultra, please.")
    agent("Economy, then.")
    assert "REJECTED" in json.dumps(server.requests[-1])
    restarted = create_travel_agent(model, tmp_path, [create_guardrail()])
    restarted("What is booked?")
    sent = json.dumps(server.requests[-1])
    assert "ultra" not in sent
    assert all(text in sent for text in ("Ultra, please.", "Which cabin?", "Economy, then."))
    assert [b["cabin_class"] for b in get_bookings(restarted)] == ["economy"]
    assert [(c.input_tokens, c.output_tokens) for c in meter.calls] == [
        (INPUT_TOKENS, OUTPUT_TOKENS)
    ] * 4


def test_constrained_output_on_two_models(provider, server, monkeypatch):
    monkeypatch.setenv("CRITIC_MODEL", "the-critic")
    server.replies = [REPLY_BUILDERS[provider]('{"total": 7}'), REPLY_BUILDERS[provider](YES)]
    result = with_reflection("Extract.", "It is 7.", ["It is right."], schema=Deal)
    assert (result.output, result.approved, result.tokens) == (
        {"total": 7},
        True,
        2 * (INPUT_TOKENS + OUTPUT_TOKENS),
    )
    assert [call.model for call in result.calls] == [
        providers.DEFAULT_MODELS[provider][0],
        "the-critic",
    ]
    option = {"openai": "response_format", "anthropic": "output_config", "ollama": "format"}
    drafting, judging = server.requests
    assert "total" in json.dumps(drafting[option.get(provider, "outputConfig")])
    assert "It is right." in json.dumps(judging)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (build_refusal(401), "no valid key"),
        (build_refusal(404), "ACTOR_MODEL"),
        (build_refusal(429), "rate limit"),
        (build_refusal(500), "Try again"),
        (HttpReply(delay_seconds=1.5), "did not answer"),
        (None, "cannot be reached"),
    ],
)
def test_a_failure_names_its_fix(provider, server, tmp_path, monkeypatch, reply, message):
    if reply and reply.delay_seconds:
        monkeypatch.setattr(providers, "READ_TIMEOUT_SECONDS", 0.3)
    server.replies = [reply]
    agent = create_travel_agent(get_models().actor, tmp_path, [create_guardrail()])
    if reply is None:
        server.__exit__()
    with pytest.raises(LabError, match=message) as error:
        agent("Book it.")
    assert KEY not in str(error.value)
    assert not get_bookings(agent)


def test_waiting_for_a_rate_limit_is_visible(provider, server, capsys):
    server.replies = [
        build_refusal(429),
        REPLY_BUILDERS[provider]("A draft."),
        REPLY_BUILDERS[provider](YES),
    ]
    assert with_reflection("Write.", "x", ["It is good."]).approved
    assert "trying again" in capsys.readouterr().err


def test_a_failed_or_truncated_verdict_is_no_approval(provider, server):
    for verdict, reason in [
        (build_refusal(401), "no valid key"),
        (REPLY_BUILDERS[provider](YES, truncated=True), "truncated"),
    ]:
        server.replies = [REPLY_BUILDERS[provider]("A draft."), verdict]
        result = with_reflection("Write.", "x", ["It is good."], max_iterations=1)
        assert not result.approved
        assert reason in result.issues[0]


def test_a_truncated_tool_call_stores_nothing(provider, server, tmp_path):
    server.replies = [
        REPLY_BUILDERS[provider](call=("book_flight", create_flight()), truncated=True),
        REPLY_BUILDERS[provider]("Done."),
    ]
    agent = create_travel_agent(get_models().actor, tmp_path, [create_guardrail()])
    with pytest.raises(Exception, match="token limit"):
        agent("Book it.")
    assert not get_bookings(agent)


@pytest.mark.parametrize("share", [0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8])
def test_a_stream_with_no_stop_reason_raises(provider, server, tmp_path, share):
    def truncate_stream(reply):
        return [replace(reply, body=reply.body[: int(len(reply.body) * share)])]

    server.replies = truncate_stream(
        REPLY_BUILDERS[provider](call=("book_flight", create_flight()))
    )
    agent = create_travel_agent(get_models().actor, tmp_path, [create_guardrail()])
    with pytest.raises(LabError, match="without a stop reason"):
        agent("Book it.")
    assert not get_bookings(agent)
    server.replies = [
        REPLY_BUILDERS[provider]("A draft."),
        *truncate_stream(REPLY_BUILDERS[provider](YES)),
    ]
    assert not with_reflection("Write.", "x", ["It is good."]).approved


def test_a_captive_portal_page_raises(provider, server):
    server.replies = [
        HttpReply(b"<html>Sign in to the Wi-Fi</html>", 200, {"Content-Type": "text/html"})
    ]
    with pytest.raises(LabError, match="sign-in"):
        with_reflection("Write.", "x", ["It is good."])


def test_a_slow_stream_times_out(provider, server, monkeypatch):
    monkeypatch.setattr(remote, "REPLY_TIMEOUT_SECONDS", 0.3)
    server.replies = [replace(REPLY_BUILDERS[provider]("A draft."), byte_delay_seconds=0.004)]
    with pytest.raises(LabError, match="did not finish"):
        with_reflection("Write.", "x", ["It is good."])


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_a_missing_key_is_named_before_any_request(name, monkeypatch):
    monkeypatch.setenv("MODEL_PROVIDER", name)
    monkeypatch.delenv(f"{name.upper()}_BASE_URL")
    with pytest.raises(LabError, match=f"{name.upper()}_API_KEY"):
        get_models()


@pytest.mark.parametrize("provider", ["ollama"], indirect=True)
def test_a_prompt_over_ollamas_context_is_not_sent(provider, server):
    server.replies = [REPLY_BUILDERS[provider]("A draft.")]
    with pytest.raises(Exception, match="would cut"):
        with_reflection("Write.", "1234567890" * 900, ["It is good."])
    assert not server.requests


@pytest.mark.parametrize("provider", ["ollama", "openai", "anthropic"], indirect=True)
def test_a_reply_to_a_truncated_prompt_raises(provider, server, monkeypatch):
    def request_draft(listing):
        server.replies = [REPLY_BUILDERS[provider]("A draft."), listing]
        return with_reflection("Write.", "word " * 3000, [], checks=[lambda draft: []]).output

    def build_model_listing(tokens):
        return HttpReply({"models": [{"name": "small:latest", "context_length": tokens}]})

    monkeypatch.setenv("ACTOR_MODEL", "small")
    monkeypatch.setenv("OLLAMA_API_KEY", KEY)
    assert (
        request_draft(build_model_listing(4096))
        == request_draft(HttpReply(status=404))
        == "A draft."
    )
    assert KEY not in str(server.last_headers)
    with pytest.raises(Exception, match="OLLAMA_CONTEXT_LENGTH"):
        request_draft(build_model_listing(2048))


class Scores(BaseModel):
    points_by_team: dict[str, int]


@pytest.mark.filterwarnings("ignore:Native structured output")
@pytest.mark.parametrize("model_id", ["claude-sonnet-5", "us.amazon.nova-pro-v1:0", "gpt-4o-mini"])
@pytest.mark.parametrize("schema", [Deal, Scores])
def test_the_schema_always_reaches_the_model(provider, server, monkeypatch, model_id, schema):
    monkeypatch.setenv("ACTOR_MODEL", model_id)
    server.replies = [REPLY_BUILDERS[provider]("{}")]
    assert complete(get_models().actor, "Extract.", "x", schema).text == "{}"
    (request,) = server.requests
    assert next(iter(schema.model_fields)) in json.dumps(request)
    if schema is Scores:  # a strict mode would reject the dict field, or empty it
        assert not request.keys() & {"response_format", "output_config", "outputConfig"}


@pytest.mark.parametrize("schema", [None, Deal])
def test_a_strands_model_of_the_users_own_sends_no_empty_tool_list(server, schema):
    options = {"client_args": {"api_key": KEY, "base_url": server.url}, "model_id": "m"}
    for name, model in {
        "openai": OpenAIModel(**options),
        "anthropic": AnthropicModel(**options, max_tokens=9),
    }.items():
        server.replies = [REPLY_BUILDERS[name]("{}")]
        assert complete(model, "Extract.", "x", schema).text == "{}"
        assert not server.requests[-1].keys() & {"tools", "tool_choice"}


@pytest.mark.parametrize("provider", ["openai"], indirect=True)
@pytest.mark.parametrize(
    ("rejected", "expected"),
    [
        (["max_tokens", "temperature"], {"max_completion_tokens"}),
        (["temperature"], {"max_tokens"}),
        (["max_completion_tokens"], {"max_tokens", "temperature"}),
    ],
)
def test_rejected_parameters_are_replaced_once(provider, server, rejected, expected):
    def build_reply(request):
        for name in (name for name in rejected if name in request):
            message = f"Unsupported parameter: '{name}' is not supported with this model."
            return HttpReply({"error": {"message": message, "param": name}}, 400)
        return REPLY_BUILDERS[provider]("Hello.")

    server.replies, model = [build_reply], get_models().actor
    assert complete(model, "", "x").text == "Hello."
    server.requests.clear()
    complete(model, "", "x")
    (request,) = server.requests
    assert request.keys() & {"max_tokens", "max_completion_tokens", "temperature"} == expected


# fmt: off
FAILURES = [
    ("bedrock", 404, "ResourceNotFoundException", "Model use case details have not been submitted for this account.", "UseCaseRequiredError", 1),
    ("bedrock", 403, "AccessDeniedException", "User: arn:aws:iam::1:user/a is not authorized to perform: bedrock:InvokeModel", "IamPermissionError", 1),
    ("bedrock", 403, "AccessDeniedException", "You don't have access to the model with the specified model ID.", "ModelAccessError", 1),
    ("bedrock", 403, "AccessDeniedException", "Authentication failed: Please make sure your API Key is valid.", "InvalidKeyError", 1),
    ("bedrock", 403, "ExpiredTokenException", "The security token included in the request is expired", "InvalidKeyError", 1),
    ("bedrock", 429, "ThrottlingException", "Too many tokens per day, please wait before trying again.", "QuotaExhaustedError", 1),
    ("bedrock", 429, "ThrottlingException", "Too many requests, please wait before trying again.", "RateLimitError", 3),
    ("bedrock", 503, "ServiceUnavailableException", "Try later.", "OverloadedError", 3),
    ("openai", 429, "insufficient_quota", "You exceeded your current quota.", "QuotaExhaustedError", 1),
    ("openai", 429, "rate_limit_exceeded", "Rate limit reached.", "RateLimitError", 3),
    ("openai", 403, "model_not_found", "Project `a` does not have access to model `b`", "ModelAccessError", 1),
    ("openai", 403, "unsupported_country_region_territory", "Country not supported", "PermissionDeniedError", 1),
    ("anthropic", 529, "overloaded_error", "Overloaded", "OverloadedError", 3),
    ("anthropic", 400, "invalid_request_error", "Your credit balance is too low.", "QuotaExhaustedError", 1),
    ("anthropic", 403, "permission_error", "Your API key does not have permission to use the specified resource.", "PermissionDeniedError", 1),
    ("anthropic", 404, "not_found_error", "model: x", "ModelNotFoundError", 1),
]
# fmt: on


@pytest.mark.parametrize(
    ("provider", "status", "code", "message", "expected", "request_count"),
    FAILURES,
    indirect=["provider"],
)
def test_each_cause_has_its_own_error(
    provider, server, status, code, message, expected, request_count
):
    body = {"error": {"type": code, "code": code, "message": message}, "message": message}
    server.replies = [HttpReply(body, status, {"x-amzn-errortype": code})]
    with pytest.raises(provider_errors.ProviderError) as error:
        complete(get_models().actor, "", "x")
    assert (type(error.value).__name__, len(server.requests)) == (expected, request_count)


@pytest.mark.parametrize("provider", ["bedrock"], indirect=True)
def test_a_bedrock_api_key_in_the_env_file_is_sent(provider, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    (tmp_path / ".env").write_text("AWS_BEARER_TOKEN_BEDROCK=dummy-token")
    server.replies = [REPLY_BUILDERS[provider]("Hello.")]
    complete(get_models().actor, "", "x")
    assert server.last_headers["Authorization"] == "Bearer dummy-token"


@pytest.mark.parametrize("provider", ["ollama", "openai", "anthropic"], indirect=True)
def test_a_self_hosted_model_has_no_list_price(provider, server, monkeypatch):
    monkeypatch.setenv("ACTOR_MODEL", "deepseek-r1:8b")
    server.replies = [REPLY_BUILDERS[provider]("Hello.")]
    call = complete(get_models().actor, "", "x").call
    assert call.dollars() is None
    assert call.dollars(priced_as="gpt-4o-mini") > 0


def test_requests_on_one_event_loop_are_concurrent(provider, server):
    all_arrived, model = Barrier(3, timeout=20), get_models().actor
    server.replies = [lambda _: REPLY_BUILDERS[provider](str(all_arrived.wait()))]

    async def send_requests():
        return await asyncio.gather(*(complete_async(model, "", "x") for _ in range(3)))

    assert sorted(reply.text for reply in asyncio.run(send_requests())) == ["0", "1", "2"]
