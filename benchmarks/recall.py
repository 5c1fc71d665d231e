"""python -m benchmarks.recall: a recall's tokens after 20 conversations, with a scripted model."""

import json
import re
import tempfile
from collections.abc import AsyncGenerator
from datetime import timedelta
from pathlib import Path
from typing import Any, override

from strands.types.content import ContentBlock, Messages
from strands.types.streaming import StreamEvent

from benchmarks.common import MODEL_ID, ROOT, create_local_model, print_table, save_rows
from benchmarks.travel_arms import build_agent
from shared import TokenMeter, clock
from shared.classroom.charts import draw_bars
from shared.classroom.guardrails.travel import RECALL
from shared.duffel_tools import TRIP, use_fares
from shared.flights.fake_duffel import create_sample_fares
from shared.memory import history
from shared.models.base import LabModel, build_reply_events, create_tool_use
from shared.models.local.model import LocalModel

CONVERSATIONS = 20
QUESTION = "That cabin does not exist. Which cabin would you like?"
AIRPORTS = ["JFK", "LAX", "ORD", "MIA", "SEA", "BOS", "DEN"]
ARMS = {
    "no guard": ("no guard", False),
    "plain hook": ("plain hook", False),
    "guardrail": ("guardrail", False),
    "guardrail + trimming": ("guardrail", True),
    "no guard + trimming": ("no guard", True),
}


class ScriptedAgentModel(LabModel):
    """Books what it is asked to, repeats each tool's result, and counts as the local model does."""

    def __init__(self, local: LocalModel) -> None:
        super().__init__(model_id="scripted", context_window_limit=8192)
        self.local = local

    @override
    async def stream(
        self, messages: Messages, tool_specs: Any = None, system_prompt: str | None = None, **_: Any
    ) -> AsyncGenerator[StreamEvent]:
        reply: ContentBlock = create_tool_use("recall_bookings", {})
        if results := history.list_results(messages[-1:]):
            is_rejected = history.is_rejection(results[0])
            reply = {"text": QUESTION if is_rejected else history.get_text(results[0])}
        elif trip := re.search(
            r"from (\w+) to (\w+) on (\S+) in (\w+)", history.get_text(messages[-1])
        ):
            reply = create_tool_use("book_flight", dict(zip(TRIP, trip.groups(), strict=True)))
        prompt = self.local.chat_format.render_prompt(messages, tool_specs, system_prompt)
        input_tokens = await self.local.count_text_tokens(prompt)
        output_tokens = await self.local.count_text_tokens(reply.get("text") or _format_call(reply))
        stop_reason: Any = "tool_use" if "toolUse" in reply else "end_turn"
        for event in build_reply_events([reply], stop_reason, input_tokens, output_tokens, 0):
            yield event


def _format_call(block: ContentBlock) -> str:
    call = {"name": block["toolUse"]["name"], "arguments": block["toolUse"]["input"]}
    return f"<tool_call>\n{json.dumps(call)}\n</tool_call>"


def measure_recall(local: LocalModel, name: str) -> dict[str, Any]:
    (arm, trim), model, good = ARMS[name], ScriptedAgentModel(local), []
    use_fares(create_sample_fares())
    with tempfile.TemporaryDirectory() as directory:
        for number in range(CONVERSATIONS):
            origin, destination = AIRPORTS[number % 7], AIRPORTS[(number + 3) % 7]
            trip = f"{origin} to {destination} on {clock.today() + timedelta(10 + number)}"
            agent = build_agent(model, arm, Path(directory), trim)
            for cabin in ["ultra", "economy"] if number % 3 == 0 else ["economy"]:
                agent(f"Book a flight from {trip} in {cabin} class.")
            good.append(f"{trip} in economy")
        meter = TokenMeter()
        answer = str(meter.watch(build_agent(model, arm, Path(directory), trim), name)(RECALL))
    return {
        "Arm": name,
        "Recall tokens": meter.tokens,
        "Good bookings recalled": sum(trip in answer for trip in good),
        "Bad bookings recalled": answer.count("ultra"),
    }


def main() -> None:
    local = create_local_model()
    rows = [measure_recall(local, name) for name in ARMS]
    save_rows("recall", rows)
    print_table(f"One recall after {CONVERSATIONS} conversations", rows)
    tokens = {row["Arm"]: row["Recall tokens"] for row in rows}
    steps = list(tokens.values())
    saved = {name: steps[i] - steps[i + 1] for i, name in enumerate(list(tokens)[1:4])}
    chart = draw_bars(
        f"What does a recall cost after {CONVERSATIONS} conversations?",
        {
            "Tokens": tokens,
            "Saved by stopping the write, leaving out the rejected call, and trimming": saved,
        },
        f"scripted model, counted by the tokenizer of {MODEL_ID}",
    )
    (ROOT / "docs" / "recall.png").write_bytes(chart)


if __name__ == "__main__":
    main()
