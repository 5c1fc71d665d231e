import pytest
from hypothesis import settings

from shared import clock, models
from shared.duffel_tools import use_fares
from shared.flights.fake_duffel import create_sample_fares
from tests.servers import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def fares(monkeypatch, tmp_path):
    """Each test has its own searches and audit trail, the real day, and no chosen model."""
    monkeypatch.setenv("LAB_AUDIT_FILE", str(tmp_path / "audit.jsonl"))
    search = create_sample_fares()
    with use_fares(search), clock.pin(None), models.use_models(None):
        yield search


@pytest.fixture
def server():
    with Server() as running:
        yield running
