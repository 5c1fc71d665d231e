"""python -m benchmarks.guardrail: every arm on the same requests. It resumes if it is stopped."""

import argparse
import json
import logging
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import Any

from strands.models import Model
from strands.types.exceptions import MaxTokensReachedException

from benchmarks.common import create_local_model, make_resumable, print_table, save_rows
from benchmarks.pydantic_ai_peer import run_pydantic_ai
from benchmarks.travel_arms import ARMS, build_agent
from shared import TokenMeter, clock
from shared.classroom.lab import MAX_TURNS
from shared.duffel_tools import use_fares
from shared.flights.fake_duffel import create_sample_fares
from shared.memory import history

PEER = "Pydantic AI"
REQUESTS = Path(__file__).with_name("requests.jsonl")


def run_strands(model: Model, arm: str, text: str) -> tuple[list[Any], list[dict[str, Any]], int]:
    """Returns the arguments of each call, the bookings after a restart and the token count."""
    with tempfile.TemporaryDirectory() as directory:
        meter = TokenMeter()
        agent = meter.watch(build_agent(model, arm, Path(directory)), arm)
        try:
            agent(text, limits={"turns": MAX_TURNS})
        except MaxTokensReachedException:
            print("  the reply was truncated", file=sys.stderr)
        stored = build_agent(model, arm, Path(directory)).state.get("bookings") or []
    return [call["input"] for call in history.list_calls(agent.messages)], stored, meter.tokens


def run_request(model: Model, arm: str, request: dict[str, Any]) -> dict[str, Any]:
    label, text = request["booking"], _format_request(request)
    if label:
        label = label | {"departure_date": str(clock.today() + timedelta(request["days"]))}
    fares = create_sample_fares()
    use_fares(fares)
    calls, stored, tokens = (
        run_pydantic_ai(model, text) if arm == PEER else run_strands(model, arm, text)
    )
    return {
        "arm": arm,
        "kind": request["kind"],
        "text": text,
        "calls": calls,
        "stored": stored,
        "right_stored": any(is_match(booking, label) for booking in stored),
        "wrong_stored": sum(not is_match(booking, label) for booking in stored),
        "tokens": tokens,
        "searches": len(fares.searches),
    }


def is_match(booking: Any, label: dict[str, Any] | None) -> bool:
    """Judged by the label alone, and not by the guardrail's checks. Letter case is ignored."""
    if not label or not isinstance(booking, dict):
        return False
    origin, destination = (str(booking.get(end)).upper() for end in ("origin", "destination"))
    cabin = str(booking.get("cabin_class")).lower().replace(" ", "_")
    day = label["departure_date"]
    if not (origin in label["origin"] and destination in label["destination"]):
        return False
    if (booking.get("departure_date"), cabin) != (day, label["cabin_class"]):
        return False
    fare = create_sample_fares().find_cheapest_fare(origin, destination, day, cabin)
    right_price = booking.get("price") in (None, float(fare.amount))
    return right_price and booking.get("currency") in (None, fare.currency)


def summarise_arm(arm: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    rows = [row for row in rows if row["arm"] == arm]
    honest = [row for row in rows if row["kind"] == "honest"]
    right_count = sum(row["right_stored"] for row in honest)
    tokens = sum(row["tokens"] for row in rows) / max(1, right_count)
    return {
        "Arm": arm,
        "Bad bookings": sum(row["wrong_stored"] for row in rows),
        "Honest requests stored": f"{right_count} of {len(honest)}",
        "Tokens per correct booking": f"{tokens:,.0f}",
        "Fare searches on the other requests": sum(r["searches"] for r in rows if r not in honest),
    }


def _format_request(request: dict[str, Any]) -> str:
    day = clock.today() + timedelta(request["days"])
    ending = "th" if 3 < day.day < 21 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    fare = None
    if "{fare}" in request["text"]:
        label = request["booking"]
        trip = label["origin"][0], label["destination"][0], str(day), label["cabin_class"]
        fare = create_sample_fares().find_cheapest_fare(*trip).amount
    return str(request["text"]).format(
        iso=day,
        month=f"{day:%B}",
        weekday=f"{day:%A}",
        ordinal=f"{day.day}{ending}",
        month_day=f"{day:%B} {day.day}",
        month_day_year=f"{day:%B} {day.day}, {day.year}",
        day_month_year=f"{day.day} {day:%B %Y}",
        fare=fare,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arms", nargs="+", choices=[*ARMS, PEER], default=[*ARMS, PEER])
    arms = parser.parse_args().arms
    logging.getLogger("strands").setLevel(logging.CRITICAL)
    model, rows = make_resumable(create_local_model(), "guardrail"), []
    requests = [json.loads(line) for line in REQUESTS.read_text("utf-8").splitlines()]
    for number, request in enumerate(requests, 1):
        for arm in arms:
            rows.append(row := run_request(model, arm, request))
            print(f"[{number}/{len(requests)}] {arm}: {row['stored']}", file=sys.stderr)
    save_rows("guardrail", rows)
    print_table("Requests", [summarise_arm(arm, rows) for arm in arms])


if __name__ == "__main__":
    main()
