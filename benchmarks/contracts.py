"""python -m benchmarks.contracts: extraction on labelled documents. It resumes if it is stopped."""

import argparse
import json
import logging
import sys
import tempfile
from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from strands.models import Model

from benchmarks.common import (
    RESULTS,
    ROOT,
    count_tokens,
    create_local_model,
    make_resumable,
    print_table,
    save_rows,
)
from benchmarks.contract_peers import (
    SETS,
    Task,
    compact_text,
    run_instructor,
    run_one_pass,
    truncate_text,
)
from benchmarks.langextract_peer import run_langextract
from shared import TokenMeter, extract_fields, load_document
from shared.classroom.reflection.ablation import ARMS, Outcome, get_outcome
from shared.classroom.reflection.scoring import SCORED_FIELDS, score_fields
from shared.extraction.contract import extract_contract
from shared.extraction.results import Extraction
from shared.models.local.model import LocalModel

HELD_OUT_COUNT = 15  # the first of each set by file name. The others are for development
PEER_COUNT = 4
PEERS = ("constrained pass", "Instructor", "LangExtract")


class Nda(BaseModel):
    effective_date: date | None = Field(description="The date on which the agreement takes effect")
    jurisdiction: str | None = Field(description="The state or country whose law governs")
    parties: list[str] = Field(description="The full names of the parties")


def list_documents(data: Path, name: str, scratch: Path) -> list[tuple[Path, dict[str, Any]]]:
    """Each document of the set `name`, with the labels that are scored."""
    if name == "short":
        lines = (data / "short-contracts.jsonl").read_text("utf-8").splitlines()
        documents = []
        for index, case in enumerate(map(json.loads, lines)):
            documents.append((scratch / f"{index:02}.txt", case["labels"]))
            documents[-1][0].write_text(case["text"], "utf-8")
        return documents
    directory = data / "contracts" / name
    labels = map(json.loads, (directory / "labels.jsonl").read_text("utf-8").splitlines())
    scored = Nda.model_fields if name == "nda" else SCORED_FIELDS
    return [
        (directory / label["file"], {key: label[key] for key in scored if key in label})
        for label in sorted(labels, key=lambda label: label["file"])
    ]


def run_ours(
    model: Model, name: str, path: Path, label: dict[str, Any]
) -> Iterator[tuple[str, Outcome]]:
    result: Extraction
    if name == "nda":
        result = extract_fields(path, Nda, actor=model, critic=model)
    else:
        result = extract_contract(path, actor=model, critic=model, fields=label)
    for arm in ARMS:
        yield arm, get_outcome(result, arm)


def score_outcome(outcome: Outcome, label: dict[str, Any], name: str) -> dict[str, Any]:
    marks = score_fields(outcome.values, outcome.approved, label, int(name != "orders"))
    meter = TokenMeter(outcome.calls)
    return {
        "tokens": meter.tokens,
        "seconds": round(meter.seconds, 2),
        "marks": [{"field": m.field, "right": m.right, "approved": m.approved} for m in marks],
    }


def summarise_arm(arm: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    rows = [row for row in rows if row["arm"] == arm]
    marks = [*row["marks"] for row in rows]
    right = [mark for mark in marks if mark["right"]]
    approved = [mark for mark in marks if mark["approved"]]
    tokens, seconds = (
        sum(row[key] for row in rows) / max(1, len(right)) for key in ("tokens", "seconds")
    )
    return {
        "Arm": arm,
        "Right": f"{len(right)} of {len(marks)}",
        "Wrong, of those approved": f"{sum(not m['right'] for m in approved)} of {len(approved)}",
        "Right fields approved": f"{sum(m['approved'] for m in right)} of {len(right)}",
        "Tokens per right field": f"{tokens:,.0f}",
        "Seconds per right field": f"{seconds:.1f}",
    }


def run_peer(peer: str, model: Model, local: LocalModel, name: str, path: Path) -> Outcome:
    text = compact_text(load_document(path).text)
    if peer == "LangExtract":  # it splits a document into chunks, so it can read all of it
        return run_langextract(model, name, text)
    task = Task(truncate_text(text, partial(count_tokens, local)), *SETS[name])
    return (run_instructor if peer == "Instructor" else run_one_pass)(model, task)


def run_set(
    local: LocalModel, arm: str, name: str, documents: list[tuple[Path, dict[str, Any]]]
) -> Iterator[dict[str, Any]]:
    # The peers' replies are committed, because they take over an hour to produce.
    ours = arm == "ours"
    model = (
        make_resumable(local, "contracts")
        if ours
        else make_resumable(local, "peer-replies", RESULTS)
    )
    for path, label in documents if ours else documents[:PEER_COUNT]:
        print(f"{arm}: {name}/{path.name}", file=sys.stderr)
        outcomes = (
            run_ours(model, name, path, label)
            if ours
            else [(arm, run_peer(arm, model, local, name, path))]
        )
        for each, outcome in outcomes:
            yield {"file": path.name, "arm": each} | score_outcome(outcome, label, name)


def print_report(name: str) -> None:
    files = sorted(RESULTS.glob(f"contracts-{name}-*.jsonl"))
    rows = [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]
    print_table(name, [summarise_arm(arm, rows) for arm in ARMS])
    if compared := {row["file"] for row in rows if row["arm"] in PEERS}:
        rows = [row for row in rows if row["file"] in compared]
        arms = [arm for arm in [*PEERS, ARMS[-1]] if any(row["arm"] == arm for row in rows)]
        print_table(f"{name}, with peers", [summarise_arm(arm, rows) for arm in arms])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--sets", nargs="+", choices=[*SETS, "short"], default=[*SETS, "short"])
    parser.add_argument("--arms", nargs="*", choices=["ours", *PEERS], default=["ours"])
    options = parser.parse_args()
    if not options.data.is_dir():
        print(f"Skipped: there are no labelled documents at {options.data}.")
        return
    logging.getLogger("instructor").setLevel(logging.CRITICAL)
    for name, arm in product(options.sets, options.arms):
        if arm == "ours" or name in SETS:
            with tempfile.TemporaryDirectory() as scratch:
                documents = list_documents(options.data, name, Path(scratch))
                reported = documents[:HELD_OUT_COUNT] if name in SETS else documents
                rows = list(run_set(create_local_model(), arm, name, reported))
            save_rows(f"contracts-{name}-{arm.lower().replace(' ', '-')}", rows)
    for name in options.sets:
        print_report(name)


if __name__ == "__main__":
    main()
