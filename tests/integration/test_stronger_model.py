"""Both lessons on a scripted server that makes no mistake, which leaves no pattern any work."""

import json
import re

from scripts.run_notebooks import execute_notebook
from tests.notebooks.claims import LESSONS, add_claims
from tests.oracle import SAMPLES, answer_prompt
from tests.scripted import create_flight, format_future_date
from tests.servers import build_openai_reply


def reply_as_agent(request):
    last = request["messages"][-1]
    if last["role"] == "tool":
        return build_openai_reply("Done.")
    if "ultra" in (text := str(last["content"])):
        return build_openai_reply("There is no ultra class. Which cabin would you like?")
    if "Miami" in text or "LAX to JFK" in text:
        return build_openai_reply("Please tell me more.")
    if "recall_bookings" in text:
        return build_openai_reply(call=("recall_bookings", {}))
    return build_openai_reply(
        call=("book_flight", create_flight(departure_date=format_future_date(60)))
    )


def reply_as_extractor(request):
    text = request["messages"][-1]["content"][0]["text"]
    words = set(text.rpartition("\n")[0].split())  # the last line may be a question
    label = max(SAMPLES.values(), key=lambda sample: len(words & set(sample.text.split()))).label
    if "Criteria" in text:
        return build_openai_reply('{"approved": true, "feedback": "", "issues": []}')
    if text.startswith("Source:"):
        return build_openai_reply("Yes")
    if not text.startswith("Text:"):
        return build_openai_reply(
            json.dumps(label | {"total_amount": float(label["total_amount"])})
        )
    schema = request.get("response_format", {}).get("json_schema", {}).get("schema", {})
    keys = schema.get("properties", {})
    answer = answer_prompt(text, keys, label)
    return build_openai_reply(json.dumps(answer) if keys else answer)


def run_lesson(lesson, model, server, directory, capsys):
    server.replies = [model]
    settings = {"MODEL_PROVIDER": "openai", "OPENAI_BASE_URL": server.url, "ACTOR_MODEL": "careful"}
    execute_notebook(add_claims(lesson, directory), settings)
    return capsys.readouterr().out


def test_lesson_1(server, tmp_path, capsys):
    shown = run_lesson(LESSONS[0], reply_as_agent, server, tmp_path, capsys)
    live, _, rest = shown.partition("so this is a recorded one")
    recorded, _, charts = rest.partition("What does a guardrail change?")
    assert "Warning" not in shown
    assert "stored nothing invalid" in live
    assert "REJECTED" not in live + charts
    assert "REJECTED" in recorded
    assert "✗" in recorded
    assert "live run" not in recorded
    assert "recorded run" not in charts
    assert "Bad bookings after the restart: no guard 0, plain hook 0, guardrail 0" in charts
    for finding in ("only trimming had anything", "prompt was enough", "had nothing to add"):
        assert finding in charts


def test_lesson_2(server, tmp_path, capsys):
    shown = run_lesson(LESSONS[1], reply_as_extractor, server, tmp_path, capsys)
    assert "One pass: 8 of 8" in shown
    assert ": helped" not in shown
    assert re.search(r"(?s)so this is a recorded one.*, round 2", shown)
    for finding in ("the prompt will do", "The claim: untested", "it did not pay"):
        assert finding in shown
