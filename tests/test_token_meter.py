import pytest

from shared import TokenMeter
from shared.models.providers import DEFAULT_MODELS
from shared.token_meter import Call
from tests.scripted import ScriptedModel, build_call, create_travel_agent


def test_each_call_is_counted_once_by_run_and_role(tmp_path):
    meter = TokenMeter()
    agent = meter.watch(create_travel_agent(ScriptedModel(build_call(), "Done."), tmp_path), "trip")
    agent("Book it.")
    agent("Thanks.")
    meter.add([Call("critic", "x", 5, 1, 2.0)], "other")
    trip = meter.only(run="trip")
    assert (len(trip.calls), trip.tokens, trip.seconds) == (3, 330, 1.5)
    assert trip.tokens == agent.event_loop_metrics.accumulated_usage["totalTokens"]
    assert list(meter.group_by_run_and_role()) == [("trip", "agent"), ("other", "critic")]
    assert meter.only(role="critic").tokens == 6


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        (DEFAULT_MODELS["openai"][0], 0.00075),
        (DEFAULT_MODELS["anthropic"][0], 0.018),
        (DEFAULT_MODELS["anthropic"][1], 0.006),
        (DEFAULT_MODELS["bedrock"][0], 0.018),
        (DEFAULT_MODELS["bedrock"][1], 0.006),
        (DEFAULT_MODELS["local"][0], None),
        (DEFAULT_MODELS["ollama"][0], None),
    ],
)
def test_list_prices(model, dollars):
    assert TokenMeter([Call("actor", model, 1000, 1000, 1)]).dollars() == pytest.approx(dollars)
