from datetime import date

import pytest

from shared import TokenMeter, clock, with_reflection
from shared.errors import NotRecordedError
from shared.models.completion import complete
from shared.models.replay import Recording, RecordingModel, ReplayModel
from tests.scripted import ScriptedModel, build_call, create_travel_agent, get_bookings


@pytest.fixture
def recording(tmp_path):
    clock.pin(date(2027, 1, 5))
    return Recording.create(tmp_path / "a.jsonl", ScriptedModel(""), ScriptedModel(""))


def test_replay_runs_the_tools_and_reports_the_recorded_cost(recording, tmp_path):
    def run_agent(model, directory):
        meter = TokenMeter()
        agent = meter.watch(create_travel_agent(model, tmp_path / directory), "run")
        return str(agent("Book it.")), get_bookings(agent), meter.tokens, meter.seconds

    live = run_agent(RecordingModel(ScriptedModel(build_call(), "Done."), recording), "live")
    loaded = Recording.load(recording.path)
    assert run_agent(ReplayModel(loaded, "actor"), "replay") == live
    assert loaded.day == date(2027, 1, 5)


def test_an_unrecorded_request_says_how_to_go_live(recording):
    with pytest.raises(NotRecordedError, match="MODEL_PROVIDER=local"):
        with_reflection(
            "Do it.",
            "x",
            ["Good."],
            actor=ScriptedModel("a"),
            critic=ReplayModel(recording, "critic"),
        )


def test_resuming_asks_each_question_once(recording):
    model = ScriptedModel("one", "two")
    replies = [
        complete(RecordingModel(model, recording, resume=True), "", text).text for text in "aab"
    ]
    assert replies == ["one", "one", "two"]
