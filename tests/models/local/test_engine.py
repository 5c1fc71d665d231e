"""When the engine's subprocess is restarted, with a fake worker."""

import asyncio
import sys

import pytest

from shared.errors import LocalModelError
from shared.models.local import engine, resources

FAKE_WORKER = """
import json, os, sys, time
print(json.dumps({"context_limit": 100, "rss": 0}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if request.get("crash"):
        sys.exit("allocation failed")
    time.sleep(request.get("sleep", 0))
    identity = {"pid": os.getpid(), "threads": os.environ.get("RAYON_NUM_THREADS")}
    print(json.dumps(identity | {"rss": request.get("rss", 0), "cpu_seconds": 0}), flush=True)
"""


@pytest.fixture
def policy(monkeypatch):
    """The thread policy of an idle machine with four cores."""
    monkeypatch.delenv("RAYON_NUM_THREADS", raising=False)
    with monkeypatch.context() as patch:
        patch.setattr(resources.sys, "platform", "linux")
        patch.setattr(resources.psutil, "cpu_count", lambda logical: 4)
        patch.setattr(resources.os, "process_cpu_count", lambda: 4)
        patch.setattr(resources, "get_idle_seconds", iter([0, 2]).__next__)
        return resources.ThreadPolicy()


@pytest.fixture
def send(policy, monkeypatch, tmp_path):
    monkeypatch.setattr(engine, "WORKER_COMMAND", [sys.executable, "-c", FAKE_WORKER])
    monkeypatch.setattr(engine, "ThreadPolicy", lambda: policy)
    running = engine.Engine(tmp_path)
    return lambda timeout=60, **request: asyncio.run(
        asyncio.wait_for(running.send_request({"prompt": "", **request}), timeout)
    )


def test_the_worker_is_restarted_only_when_its_memory_has_grown(send):
    limit = engine.MAX_RSS_GROWTH_BYTES
    first, second, third = (send(rss=rss)["pid"] for rss in (limit, limit + 1, 0))
    assert first == second != third


def test_a_crash_names_its_cause_and_the_next_request_works(send):
    with pytest.raises(LocalModelError, match="allocation failed"):
        send(crash=True)
    assert send()["pid"]


def test_a_cancelled_request_stops_the_worker(send):
    first = send()["pid"]
    with pytest.raises(TimeoutError):
        send(timeout=0.5, sleep=600)
    assert send()["pid"] != first


def test_the_thread_count_follows_sustained_load(send, policy):
    thread_counts = []
    for seconds, free_cores in [(5, 2), (100, 4), (30, 3), (30, 3.5), (30, 0.2), (30, 4)]:
        policy.add_sample(seconds, seconds * free_cores)
        thread_counts.append(send()["threads"])
    assert thread_counts == [None, None, "3", "3", "1", None]
