"""What the benchmarks share: a resumable local model, and where results go."""

import json
from pathlib import Path
from typing import Any

from strands.models import Model

from shared import clock
from shared.concurrency import run_sync
from shared.models.local.model import LocalModel
from shared.models.providers import DEFAULT_MODELS
from shared.models.replay import Recording, RecordingModel
from shared.settings import load_settings
from shared.token_meter import get_model_id

ROOT = Path(__file__).parent.parent
RUNS = ROOT / ".runs"
RESULTS = ROOT / "benchmarks" / "results"
MODEL_ID = DEFAULT_MODELS["local"][0]


def create_local_model() -> LocalModel:
    return LocalModel(MODEL_ID, load_settings())


def count_tokens(model: LocalModel, text: str) -> int:
    return run_sync(lambda: model.count_text_tokens(text))


def make_resumable(model: Model, name: str, directory: Path = RUNS) -> RecordingModel:
    """Each distinct request runs once, and every arm that makes it is charged for it in full."""
    directory.mkdir(exist_ok=True)
    path = directory / f"{name}-{Path(get_model_id(model)).name}.jsonl"
    if path.exists():
        finished_lines = path.read_bytes().rpartition(b"\n")[0]
        path.write_bytes(finished_lines + b"\n")
    recording = Recording.load(path) if path.exists() else Recording.create(path, model, model)
    clock.pin(recording.day)
    return RecordingModel(model, recording, resume=True)


def save_rows(name: str, rows: list[dict[str, Any]]) -> None:
    RESULTS.mkdir(exist_ok=True)
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    (RESULTS / f"{name}.jsonl").write_text(lines, "utf-8")


def print_table(title: str, rows: list[dict[str, Any]]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n")
