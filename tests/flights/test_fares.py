import json
import ssl
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from email.utils import format_datetime
from pathlib import Path

import pytest
import trustme

from shared import LabError, fare_matches_duffel
from shared.duffel_tools import use_fares
from shared.errors import FareError
from shared.flights import fares as fares_module
from shared.flights.fares import FareSearch, find_cheapest_offer
from shared.memory import history
from tests.scripted import (
    ScriptedModel,
    build_call,
    create_guardrail,
    create_travel_agent,
    format_future_date,
    get_bookings,
)
from tests.servers import HttpReply

TOKEN = "duffel_test_secret"


def build_offer(amount, *cabins):
    segments = [{"passengers": [{"cabin_class": cabin}]} for cabin in cabins]
    return {"total_amount": amount, "total_currency": "GBP", "slices": [{"segments": segments}]}


def build_refusal(status, reset_in=None):
    error = {"type": "t", "title": "t", "message": "Field 'origin' is invalid", "code": "c"}
    reset = datetime.now(UTC) + timedelta(seconds=reset_in or 0)
    headers = {} if reset_in is None else {"ratelimit-reset": format_datetime(reset, usegmt=True)}
    return HttpReply({"errors": [error], "meta": {"status": status}}, status, headers)


OFFERS = [
    build_offer("1000.00", "economy"),
    build_offer("90.00", "economy", "first"),
    build_offer("200.00", "economy"),
]
FOUND = HttpReply({"data": {"offers": OFFERS}}, 201)


def test_the_cheapest_offer_in_the_cabin_keeps_its_currency(server, tmp_path):
    server.replies = [FOUND]
    use_fares(FareSearch(TOKEN, server.url))
    agent = create_travel_agent(ScriptedModel(build_call(), "Done."), tmp_path)
    agent("Go.")
    assert (get_bookings(agent)[0]["price"], get_bookings(agent)[0]["currency"]) == (200.0, "GBP")
    assert server.last_headers["Duffel-Version"] == "v2"


def test_the_cheapest_offer_is_found_in_a_full_reply():
    # Written for this test, in the shape of Duffel's published replies.
    reply = json.loads((Path(__file__).parents[1] / "data" / "offer-request.json").read_bytes())
    economy = find_cheapest_offer(reply, "economy")
    assert (economy.amount, economy.currency) == (Decimal("210.40"), "GBP")
    assert find_cheapest_offer(reply, None).amount == Decimal("99.10")
    with pytest.raises(FareError, match="no offer"):
        find_cheapest_offer(reply, "first")


@pytest.mark.parametrize("checks", [[], [fare_matches_duffel]])
@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        (HttpReply({"data": {"offers": []}}, 201), "no offer", 1),
        (HttpReply({"data": {"offers": [build_offer("1.00", "first")]}}, 201), "no offer", 1),
        (HttpReply({"data": {}}, 201), "cannot be read", 1),
        (build_refusal(401), "DUFFEL_API_KEY", 1),
        (build_refusal(422), "'origin' is invalid", 1),
        (build_refusal(429, reset_in=86_400), "rate limit", 1),
        (build_refusal(500), "status 500", 1),
        (build_refusal(502), "status 502", 1),
        (build_refusal(504), "status 504", 2),
        (HttpReply(b"<html>Bad gateway</html>", 502), "error page", 1),
        (HttpReply({"errors": []}, 500), "error page", 1),
        (HttpReply(delay_seconds=1), "did not answer", 1),
    ],
)
def test_a_failed_search_stores_nothing(
    server, tmp_path, monkeypatch, checks, reply, message, requests
):
    if reply.delay_seconds:
        monkeypatch.setattr(fares_module, "TIMEOUT_SECONDS", 0.3)
    server.replies = [reply]
    use_fares(FareSearch(TOKEN, server.url))
    agent = create_travel_agent(
        ScriptedModel(build_call(price=99), "Sorry."), tmp_path, [create_guardrail(checks=checks)]
    )
    agent("Go.")
    assert message in history.get_text(history.list_results(agent.messages)[0])
    assert (get_bookings(agent), len(server.requests)) == ([], requests)
    assert TOKEN not in str(agent.messages)


@pytest.mark.parametrize("first", [build_refusal(503), build_refusal(429, reset_in=0)])
def test_a_transient_error_is_retried(server, first):
    server.replies = [first, FOUND]
    assert (
        FareSearch(TOKEN, server.url)
        .find_cheapest_fare("JFK", "LAX", format_future_date(9), "economy")
        .amount
        == 200
    )


def test_a_live_token_is_refused_before_any_request(server):
    with pytest.raises(LabError, match="not a test token") as error:
        FareSearch("duffel_live_secret", server.url)
    assert "secret" not in str(error.value)
    assert not server.requests


@pytest.mark.parametrize(
    "trip",
    [
        ("XQZ", "LAX", format_future_date(9), "economy"),
        ("JFK", "LAX", format_future_date(-9), "economy"),
        ("JFK", "LAX", "next Friday", "economy"),
        ("JFK", "LAX", format_future_date(9), "ultra"),
    ],
)
def test_the_fake_server_rejects_what_duffel_rejects(fares, trip):
    with pytest.raises(FareError):
        fares.find_cheapest_fare(*trip)


def test_the_ca_bundle_setting_is_used(server, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server.replies, server.tls_context = [FOUND], context
    search = FareSearch(TOKEN, server.url.replace("http", "https"))
    bundle, trip = tmp_path / "ca.pem", ("JFK", "LAX", format_future_date(30), "economy")
    with pytest.raises(FareError, match="not trusted"):
        search.find_cheapest_fare(*trip)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(bundle))
    with pytest.raises(FareError, match=r"ca\.pem.*REQUESTS_CA_BUNDLE"):
        search.find_cheapest_fare(*trip)
    authority.cert_pem.write_to_path(bundle)
    assert search.find_cheapest_fare(*trip).amount == 200
