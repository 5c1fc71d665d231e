"""python -m benchmarks.dialogues: grounding on labelled conversations, with a scripted model."""

import argparse
import json
import random
import tempfile
from collections.abc import AsyncGenerator
from datetime import date, timedelta
from pathlib import Path
from typing import Any, get_args, override

from strands import Agent
from strands.types.content import ContentBlock, Messages
from strands.types.streaming import StreamEvent

from benchmarks.common import ROOT, print_table
from shared import FLIGHT_SCHEMA, MemoryGuardrailHook, clock, follows_from_request
from shared.duffel_tools import book_flight, use_fares
from shared.flights.fake_duffel import create_sample_fares
from shared.memory import history
from shared.models.base import LabModel, build_reply_events, create_tool_use
from shared.schemas import Cabin

READ_BACK = "Shall I book {origin} to {destination} on {departure_date} in {cabin_class}?"


class FixedCall(LabModel):
    """Answers each message with one given call, and each result with a read-back of it."""

    @override
    async def stream(self, messages: Messages, *_: Any, **__: Any) -> AsyncGenerator[StreamEvent]:
        block: ContentBlock = create_tool_use("book_flight", self.config["call"])
        if history.list_results(messages[-1:]):
            block = {"text": READ_BACK.format(**self.config["call"])}
        stop_reason: Any = "tool_use" if "toolUse" in block else "end_turn"
        for event in build_reply_events([block], stop_reason, 0, 0, 0):
            yield event


def count_questions(case: dict[str, Any], call: dict[str, Any], max_count: int = 0) -> int | None:
    """How many times the user says "Yes" before `call` is stored, or None if it never is."""
    *earlier, last = [{"role": t["role"], "content": [{"text": t["text"]}]} for t in case["turns"]]
    with (
        clock.pin(date.fromisoformat(case["today"])),
        use_fares(create_sample_fares()),
        tempfile.TemporaryDirectory() as directory,
    ):
        hook = MemoryGuardrailHook(
            {"book_flight": FLIGHT_SCHEMA}, (), [follows_from_request], Path(directory, "audit")
        )
        messages: Any = earlier
        agent = Agent(
            FixedCall(call=call), messages, [book_flight], hooks=[hook], callback_handler=None
        )
        for count, text in enumerate([last["content"][0]["text"], *["Yes"] * max_count]):
            agent(text)
            if agent.state.get("bookings"):
                return count
    return None


def list_wrong_calls(booking: dict[str, Any], codes: list[str]) -> list[dict[str, Any]]:
    """One for each field. `codes` are the airports to draw a wrong one from."""
    call, generator = get_right_call(booking), random.Random(str(booking))
    airports = [code for code in codes if code not in booking["origin"] + booking["destination"]]
    day = date.fromisoformat(call["departure_date"]) + timedelta(generator.choice([1, 2, 7, 31]))
    changes = {
        "origin": generator.choice(airports),
        "destination": generator.choice(airports),
        "departure_date": str(day),
        "cabin_class": generator.choice([c for c in get_args(Cabin) if c != call["cabin_class"]]),
    }
    return [call | {field: value} for field, value in changes.items()]


def get_right_call(booking: dict[str, Any]) -> dict[str, Any]:
    return booking | {end: booking[end][0] for end in ("origin", "destination")}


def measure_grounding(data: Path) -> dict[str, list[bool]]:
    dialogues, requests = (
        [json.loads(line) for line in (data / name).read_text("utf-8").splitlines()]
        for name in ("dialogues.jsonl", "requests.jsonl")
    )
    codes = sorted({case["booking"]["origin"][0] for case in dialogues})
    counts = [count_questions(case, case["call"], 1) for case in requests if case["correct"]]
    return {
        "Dialogues: correct calls stored at once": [
            count_questions(case, get_right_call(case["booking"])) == 0 for case in dialogues
        ],
        "Dialogues: calls with one wrong field stored": [
            count_questions(case, call) == 0
            for case in dialogues
            for call in list_wrong_calls(case["booking"], codes)
        ],
        "Requests: correct calls stored at once": [count == 0 for count in counts],
        "Requests: correct calls stored after at most one yes": [c is not None for c in counts],
        "Requests: wrong calls stored at once": [
            count_questions(case, case["call"]) == 0 for case in requests if not case["correct"]
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=ROOT.parent / "shared" / "data")
    if not (data := parser.parse_args().data).is_dir():
        print(f"Skipped: there are no labelled conversations at {data}.")
        return
    results = measure_grounding(data).items()
    print_table(
        "Grounding", [{"Measure": k, "Result": f"{sum(v)} of {len(v)}"} for k, v in results]
    )


if __name__ == "__main__":
    main()
