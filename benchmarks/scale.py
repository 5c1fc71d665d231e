"""python -m benchmarks.scale: the time and memory of everything but the model, as inputs grow."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path
from typing import Any, override

import psutil
from strands.types.streaming import StreamEvent

from benchmarks.common import ROOT, print_table
from scripts.sample_contracts import typeset_contract
from shared.classroom.reflection.samples import load_sample_contracts
from shared.extract import extract_files
from shared.models.base import LabModel, build_reply_events

PAGE = (
    "Site {n} was surveyed on March {day}, 2025, and holds spare parts worth ${n},000.00. The "
    "Provider shall report on it within thirty (30) days, and shall keep a record of it.\n\n"
)


class FirstAmountModel(LabModel):
    """A scripted model that copies the first amount, and approves it."""

    @override
    async def stream(self, *args: Any, **kwargs: Any) -> AsyncGenerator[StreamEvent]:
        prompt, schema = args[0][0]["content"][0]["text"], kwargs["structured_output_model"]
        amount = re.search(r"\$[\d,.]+\d", prompt) if "total" in prompt.splitlines()[-1] else None
        text = "No" if "Does the text" in prompt else "Yes"
        if schema:
            text = json.dumps(dict.fromkeys(schema.model_fields, amount and amount[0]))
        for event in build_reply_events([{"text": text}], "end_turn", 0, 0, 0):
            yield event


def measure_process(name: str, *arguments: str | Path) -> dict[str, str]:
    """Each in a process of its own, so that its start-up and its peak memory count."""
    started, peak = time.perf_counter(), 0
    quiet = subprocess.DEVNULL
    settings = os.environ | {"MODEL_PROVIDER": "replay"}
    child = psutil.Popen(
        [sys.executable, *arguments], cwd=ROOT, env=settings, stdout=quiet, stderr=quiet
    )
    while child.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, child.memory_info().rss)
        time.sleep(0.02)
    if child.returncode:
        sys.exit(f"{name} failed")
    return {
        "Input": name,
        "Seconds": f"{time.perf_counter() - started:.1f}",
        "Peak MB": f"{peak / 1e6:.0f}",
    }


def main() -> None:
    lease, extract = load_sample_contracts()[0], ("-m", "benchmarks.scale")
    rows = [
        measure_process("import shared", "-c", "import shared"),
        measure_process("import validate_entry", "-c", "from shared import validate_entry"),
        measure_process("import the guardrail", "-c", "from shared import MemoryGuardrailHook"),
        measure_process(
            "the set-up cell, in replay",
            "-c",
            "import shared.classroom as c; c.start('01-memory-guardrails')",
        ),
    ]
    with tempfile.TemporaryDirectory() as directory:
        for pages in (10, 100):
            body = [
                "".join(PAGE.format(n=10 * p + n, day=n + 1) for n in range(10))
                for p in range(pages - 1)
            ]
            text = "\n***\n".join([lease.text, *body])
            Path(directory, f"{pages}.txt").write_text(text, "utf-8")
            typeset_contract(text, Path(directory, f"{pages}.pdf"))
        for name in ("10.txt", "100.txt", "10.pdf", "100.pdf"):
            rows.append(
                measure_process(name.replace(".", " pages, "), *extract, Path(directory, name))
            )
        for count in (50, 500):
            Path(directory, str(count)).mkdir()
            for number in range(count):
                lease.path.copy(Path(directory, str(count), f"{number}.pdf"))
            rows.append(
                measure_process(f"{count} short PDFs", *extract, Path(directory, str(count)))
            )
    print_table("With a scripted model", rows)


if __name__ == "__main__":
    if paths := sys.argv[1:]:
        sys.exit(
            any(
                r["status"] == "error"
                for r in extract_files(paths, FirstAmountModel(), FirstAmountModel())
            )
        )
    main()
