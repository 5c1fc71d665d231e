"""A fake Duffel server on loopback: the same version 2 request, and repeatable sample fares."""

import json
import threading
import zlib
from datetime import date
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, override

from shared import clock
from shared.flights.airports import get_airports
from shared.flights.fares import FareSearch

PRICE_FACTORS = {"economy": 1, "premium_economy": 2, "business": 4, "first": 7}


def create_sample_fares() -> FareSearch:
    """A search with an empty cache, against the one fake server of this process."""
    # The server's threads do not see the caller's pinned date, so the URL carries it.
    return FareSearch("duffel_test_sample", f"{_start_server()}/{clock.today()}")


@cache
def _start_server() -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)  # any free port
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def answer_request(request: dict[str, Any], today: date) -> tuple[int, dict[str, Any]]:
    leg, cabin = request["slices"][0], request.get("cabin_class")
    if cabin is not None and cabin not in PRICE_FACTORS:
        return _build_error(422, "validation_inclusion", "cabin_class")
    for end in ("origin", "destination"):
        if not get_airports(leg[end]):
            return _build_error(422, "invalid_iata_code", end)
    if not _is_bookable_date(leg["departure_date"], today):
        return _build_error(422, "invalid_date", "departure_date")

    route = f"{leg['origin']}{leg['destination']}"
    dollars = (180 + zlib.crc32(route.encode()) % 300) * PRICE_FACTORS[cabin or "economy"]
    offers = [
        {
            "owner": {"name": "Sample Airways"},
            "total_amount": f"{dollars + extra}.40",
            "total_currency": "USD",
            "slices": [{"segments": [{"passengers": [{"cabin_class": cabin or "economy"}]}]}],
        }
        for extra in (35, 0, 80)
        if leg["origin"] != leg["destination"]
    ]
    return 201, {"data": {"live_mode": False, "offers": offers}}


def _is_bookable_date(text: str, today: date) -> bool:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return False
    return day.isoformat() == text and day >= today


def _build_error(status: int, code: str, field: str) -> tuple[int, dict[str, Any]]:
    error = {
        "type": "validation_error" if status == 422 else "invalid_request_error",
        "title": "Invalid request",
        "message": f"Field '{field}' is invalid",
        "code": code,
        "source": {"field": field},
    }
    return status, {"errors": [error], "meta": {"status": status, "request_id": "sample"}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Duffel-Version") != "v2":
            status, reply = _build_error(400, "unsupported_version", "Duffel-Version")
        elif not self.headers.get("Authorization", "").startswith("Bearer duffel_test_"):
            status, reply = _build_error(401, "access_token_not_found", "Authorization")
        else:
            try:
                today = date.fromisoformat(self.path.split("/")[1])
                status, reply = answer_request(json.loads(request)["data"], today)
            except LookupError, TypeError, ValueError:
                status, reply = _build_error(422, "validation_required", "data")
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    @override
    def log_message(self, format: str, *args: Any) -> None:
        """Suppresses the access log, which would appear in the notebook."""
