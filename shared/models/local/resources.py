"""The memory, disk space and processor time that this machine can give to the model."""

import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from shared.errors import LocalModelError

SMALLER_MODEL_ID = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
OTHER_PROVIDER_HINT = "or choose another MODEL_PROVIDER in .env (replay needs nothing)"
CGROUP_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")
SAMPLE_SECONDS = 20  # a shorter burst of load is not worth a restart of the engine


def get_usable_memory() -> float:
    memory = psutil.virtual_memory()
    # Laptops keep memory full of idle programs, and page them out on demand.
    reclaimable = max(memory.available + psutil.swap_memory().free, memory.total / 2)
    limits = [reclaimable, memory.total]
    with suppress(OSError, ValueError):  # outside a container, the file is absent or holds "max"
        limits.append(int(CGROUP_MEMORY_LIMIT.read_bytes()))
    return float(min(limits))


def check_memory(model_id: str, required_bytes: float) -> str:
    """Returns a summary, or raises `LocalModelError` if there is too little."""
    usable = get_usable_memory()
    return _check_capacity(model_id, "memory", required_bytes, usable, "Close other programs")


def check_disk(model_id: str, required_bytes: float, directory: Path) -> str:
    """Returns a summary, or raises `LocalModelError` if there is too little."""
    existing = next(path for path in (directory / "_").absolute().parents if path.exists())
    free = shutil.disk_usage(existing).free
    fix = f"Free some space in {existing} or set LAB_CACHE"
    return _check_capacity(model_id, "disk", required_bytes, free, fix)


def _check_capacity(model_id: str, resource: str, required: float, usable: float, fix: str) -> str:
    summary = (
        f"{model_id} needs {required / 1e9:.1f} GB of {resource}, "
        f"and {usable / 1e9:.1f} GB is available"
    )
    if usable >= required:
        return summary
    if model_id != SMALLER_MODEL_ID:
        fix += f", or set ACTOR_MODEL={SMALLER_MODEL_ID} for a smaller live model"
    raise LocalModelError(f"{summary}. {fix}, {OTHER_PROVIDER_HINT}.")


def get_idle_seconds() -> float:
    """The cumulative idle time of the processors that this process may run on."""
    times = psutil.cpu_times(percpu=True)
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else range(len(times))
    return sum(each.idle for index, each in enumerate(times) if index in allowed)


class ThreadPolicy:
    """One engine thread for each core that other programs leave free.

    The engine's threads spin at a barrier, so one descheduled thread stalls all the others.
    `thread_count` is None where the engine's own default applies.
    """

    def __init__(self) -> None:
        self.thread_count: int | None = None
        self._default_count = min(psutil.cpu_count(logical=False) or 1, os.process_cpu_count() or 1)
        self._seconds = self._available_seconds = 0.0
        # On macOS the engine uses only the performance cores, which leaves the others free.
        self._enabled = sys.platform != "darwin" and "RAYON_NUM_THREADS" not in os.environ
        idle_before = get_idle_seconds()
        time.sleep(0.5)
        self._update_count((get_idle_seconds() - idle_before) / 0.5)

    def add_sample(self, seconds: float, available_seconds: float) -> None:
        """`available_seconds` is the processor time that was idle or used by the engine."""
        self._seconds += seconds
        self._available_seconds += available_seconds
        if self._seconds >= SAMPLE_SECONDS:
            self._update_count(self._available_seconds / self._seconds)
            self._seconds = self._available_seconds = 0.0

    def _update_count(self, available_cores: float) -> None:
        # Over 0.5, so that a load at the boundary does not restart the engine repeatedly.
        current = self.thread_count or self._default_count
        if self._enabled and abs(available_cores - current) > 0.6:
            count = max(1, round(available_cores))
            self.thread_count = count if count < self._default_count else None
