"""One suite for all three stores, each built by its lines in the docs. AWS is moto's server."""

import json
import uuid

import boto3
import pytest
from botocore.client import BaseClient
from botocore.exceptions import ClientError
from moto.bedrockagentcore.responses import BedrockAgentCoreResponse
from moto.core.responses import ActionResult
from moto.server import ThreadedMotoServer

from shared.errors import StaleSessionError
from tests.docs_samples import STORES, load_samples
from tests.scripted import (
    ScriptedModel,
    build_call,
    create_guardrail,
    create_travel_agent,
    get_bookings,
)


def list_events_as_aws_does(self):
    """moto lists the oldest first, and ignores the metadata filter."""
    params = self._get_params()
    stored = self.backend.list_events(
        params["memoryId"], params["actorId"], params["sessionId"], None
    )
    events = [event.to_dict(include_payload=True) for event in reversed(stored)]
    for rule in params.get("filter", {}).get("eventMetadata", []):
        key, value = rule["left"]["metadataKey"], rule["right"]["metadataValue"]
        events = [event for event in events if (event.get("metadata") or {}).get(key) == value]
    return ActionResult({"events": events})


@pytest.fixture(scope="module")
def aws():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture(params=STORES)
def restart(request, aws, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ENDPOINT_URL", aws)
    monkeypatch.setattr(BedrockAgentCoreResponse, "list_events", list_events_as_aws_does)
    monkeypatch.chdir(tmp_path)
    boto3.Session().client("s3").create_bucket(Bucket="my-agent-memory")
    session_id = uuid.uuid4().hex

    def build_agent(model):
        names = {}
        exec(load_samples()[request.param].replace('"trip"', repr(session_id)), names)
        return create_travel_agent(
            model, tmp_path, [create_guardrail()], session_manager=names["session"]
        )

    return build_agent


def test_a_good_value_survives_and_a_rejected_one_does_not(restart):
    agent = restart(
        ScriptedModel(build_call(cabin_class="ultra"), "Which cabin?", build_call(), "Done.")
    )
    agent("Ultra, please.")
    agent("Economy, then.")
    for _ in range(2):
        later = ScriptedModel("One booking.")
        agent = restart(later)
        agent("What is booked?")
        assert [booking["cabin_class"] for booking in get_bookings(agent)] == ["economy"]
        assert '"ultra"' not in json.dumps(agent.state.get()) + later.requests[0]
        assert all(text in later.requests[0] for text in ("Ultra, please.", "Economy, then."))


@pytest.mark.parametrize("good_reads", [0, 1, 2])
def test_a_failed_read_is_not_an_empty_memory(restart, request, monkeypatch, tmp_path, good_reads):
    restart(ScriptedModel(build_call(), "Done."))("Book it.")
    real, reads = BaseClient._make_api_call, []

    def fail_read(client, operation, params):
        reads.append(operation)
        if len(reads) > (good_reads if operation == "ListEvents" else 0):
            raise ClientError({"Error": {"Code": "AccessDenied"}}, operation)
        return real(client, operation, params)

    snapshots = {path: path.read_bytes() for path in tmp_path.rglob("snapshot_latest.json")}
    with monkeypatch.context() as broken:
        broken.setattr(BaseClient, "_make_api_call", fail_read)
        for path, content in snapshots.items():
            path.write_bytes(content[:50])
        with pytest.raises(Exception, match=r"(?i)cannot be read|failed to|AccessDenied"):
            restart(ScriptedModel(""))
    assert set(reads) <= {"ListEvents", "GetObject"}  # nothing was written over it
    for path, content in snapshots.items():
        path.write_bytes(content)
    assert len(get_bookings(restart(ScriptedModel("")))) == 1


@pytest.mark.parametrize("restart", STORES[:2], indirect=True)
@pytest.mark.parametrize("is_new", [True, False])
def test_a_stale_write_raises_and_loses_nothing(restart, is_new):
    if not is_new:
        restart(ScriptedModel("Hello."))("Hello.")
    first, second = restart(ScriptedModel(build_call(), "Done.")), restart(ScriptedModel("Hello."))
    first("Book it.")
    with pytest.raises(StaleSessionError):
        second("hi")
    assert len(get_bookings(restart(ScriptedModel("")))) == 1
