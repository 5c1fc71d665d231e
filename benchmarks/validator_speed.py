"""validate_entry against Guardrails AI, on the same schema in one process.

Guardrails AI pins an older openai, so that process runs in an environment of its own.
"""

import json
import os
import subprocess
import tempfile
import timeit
import venv
from collections.abc import Callable
from datetime import date, timedelta
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

lazy import guardrails

from shared import FLIGHT_SCHEMA, validate_entry

ROOT = Path(__file__).parent.parent


def run_in_own_environment() -> None:
    directory = ROOT / ".runs" / "guardrails-ai"
    python = directory / ("Scripts" if os.name == "nt" else "bin") / "python"
    venv.create(directory, with_pip=True)
    packages = ["guardrails-ai", "airportsdata", "babel"]
    subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    with tempfile.TemporaryDirectory() as home:
        # It sends telemetry unless both of these say no.
        Path(home, ".guardrailsrc").write_text("enable_metrics=false\n", "utf-8")
        quiet = {"HOME": home, "USERPROFILE": home, "OTEL_SDK_DISABLED": "true"}
        offline = {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        command = [str(python), "-m", "benchmarks.validator_speed"]
        subprocess.run(command, cwd=ROOT, env=os.environ | quiet | offline, check=True)


def measure_microseconds(check: Callable[[], object], times: int) -> float:
    return min(timeit.repeat(check, number=times, repeat=7)) / times * 1e6


def compare_validators() -> None:
    day = str(date.today() + timedelta(30))
    entry = {"origin": "JFK", "destination": "LAX", "departure_date": day, "cabin_class": "economy"}
    guard, text = guardrails.Guard.for_pydantic(FLIGHT_SCHEMA), json.dumps(entry)
    if not (guard.validate(text).validation_passed and validate_entry(entry, FLIGHT_SCHEMA)[0]):
        raise SystemExit("Both must accept the booking, or the times mean nothing.")
    theirs = measure_microseconds(lambda: guard.validate(text), 100)
    ours = measure_microseconds(lambda: validate_entry(entry, FLIGHT_SCHEMA), 5000)
    print(
        f"\nvalidate_entry {ours:.1f} µs, Guardrails AI {version('guardrails-ai')} "
        f"{theirs:,.0f} µs: {theirs / ours:.0f} times faster"
    )


if __name__ == "__main__":
    compare_validators() if find_spec("guardrails") else run_in_own_environment()
