"""Run the engine in a subprocess, and restart it to release memory or change its thread count.

On a CPU, mistral.rs never evicts from its prefix cache, and reads its thread count only once.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from shared.errors import LocalModelError
from shared.models.local.resources import ThreadPolicy, get_idle_seconds

WORKER_COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
MAX_RSS_GROWTH_BYTES = 250_000_000  # over the resident size at the end of loading


class Worker:
    """One subprocess with the model loaded."""

    def __init__(self, directory: Path, thread_count: int | None) -> None:
        self.thread_count = thread_count
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by stop)
        threads = {"RAYON_NUM_THREADS": str(thread_count)} if thread_count else {}
        self.process = subprocess.Popen(
            [*WORKER_COMMAND, "serve", str(directory)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | threads,
        )
        self.stop = weakref.finalize(self, _stop_process, self.process, self._log)

    def send_request(self, request: dict[str, Any] | None) -> dict[str, Any]:
        """Send `request`, if there is one, and read the next response."""
        assert self.process.stdin and self.process.stdout
        if request:
            with suppress(OSError):  # a process that has exited is reported below
                self.process.stdin.write(f"{json.dumps(request)}\n".encode())
                self.process.stdin.flush()
        if not (line := self.process.stdout.readline()).endswith(b"\n"):
            raise ChildProcessError(read_last_line(self._log))
        return dict(json.loads(line))


class Engine:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._queue = ThreadPoolExecutor(1)  # serialises the requests of every event loop
        self._threads = ThreadPolicy()
        self._start_worker()

    async def send_request(self, request: dict[str, Any]) -> dict[str, Any]:
        future = self._queue.submit(self._run_request, request)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if future.running():
                self._worker.process.kill()  # the engine cannot abort a request
            raise

    def _start_worker(self) -> None:
        self._worker = Worker(self._directory, self._threads.thread_count)
        try:
            response = self._worker.send_request(None)
        except ChildProcessError as error:
            raise LocalModelError(
                f"The model does not load ({error}). Close other programs, or delete "
                f"{self._directory}, and run again."
            ) from None
        self.context_limit: int = response["context_limit"]
        self._rss = self._initial_rss = response["rss"]

    def _run_request(self, request: dict[str, Any]) -> dict[str, Any]:
        if (
            self._worker.process.poll() is not None
            or self._rss - self._initial_rss > MAX_RSS_GROWTH_BYTES
            or self._worker.thread_count != self._threads.thread_count
        ):
            self._worker.stop()
            self._start_worker()
        started, idle_before = time.perf_counter(), get_idle_seconds()
        try:
            response = self._worker.send_request(request)
        except ChildProcessError as error:
            self._worker.stop()
            raise LocalModelError(
                f"The local model's process stopped ({error}). Close other programs, and run again."
            ) from None
        seconds, self._rss = time.perf_counter() - started, response["rss"]
        self._threads.add_sample(
            seconds, response["cpu_seconds"] + get_idle_seconds() - idle_before
        )
        if "error" in response:
            raise LocalModelError(
                f"The local model rejected the request ({response['error']}). "
                "Simplify the schema, or choose another MODEL_PROVIDER."
            )
        return response


def read_last_line(log: IO[bytes]) -> str:
    log.seek(0)
    lines = log.read().decode(errors="replace").strip().splitlines()
    return lines[-1] if lines else "it was interrupted or ran out of memory"


def _stop_process(process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
    with suppress(OSError), log, process:  # closing a broken pipe raises
        process.kill()
