"""Prepare the quantised model in the user's cache directory, once."""

import hashlib
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from shared.errors import LocalModelError
from shared.models.local.download import download_files, list_remote_files
from shared.models.local.quantise import MAX_PART_BYTES, quantise_model
from shared.models.local.resources import OTHER_PROVIDER_HINT, check_disk, check_memory
from shared.settings import Settings

COMPRESSION_RATIO = 3.4  # of 16-bit weights to Q4K
# The loaded engine takes about the size of the 16-bit weights. This is the rest: the prefix
# cache, one request and the notebook's kernel.
MEMORY_OVERHEAD_BYTES = 800_000_000


@dataclass(frozen=True)
class Requirements:
    memory_bytes: float
    disk_bytes: float


def estimate_requirements(model_id: str, settings: Settings) -> Requirements:
    """Reads only the model's file listing, and not even that once the model is prepared."""
    directory = get_model_directory(model_id, settings)
    if directory.exists():
        size = _sum_sizes(directory.glob("*.uqff")) * COMPRESSION_RATIO
        return Requirements(size + MEMORY_OVERHEAD_BYTES, 0)
    if (source := Path(model_id).expanduser()).is_dir():
        size, download_size = _sum_sizes(source.glob("*.safetensors")), 0
    else:
        files = list_remote_files(model_id, settings.get("HF_TOKEN"))
        size = sum(file.size for file in files if file.name.endswith(".safetensors"))
        downloads = _get_download_directory(directory)
        download_size = sum(file.count_missing_bytes(downloads) for file in files)
    scratch_size = min(size, 1.2 * MAX_PART_BYTES) + size / COMPRESSION_RATIO
    return Requirements(size + MEMORY_OVERHEAD_BYTES, download_size + scratch_size)


def prepare_model(model_id: str, settings: Settings) -> None:
    """The model's directory appears only when it is complete, so this may be interrupted."""
    directory = get_model_directory(model_id, settings)
    check_memory(model_id, estimate_requirements(model_id, settings).memory_bytes)
    if directory.exists():
        return
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{directory}.lock")
        while not _acquire_lock(lock):
            print("\rWaiting while another process prepares the model", end="", file=sys.stderr)
        try:
            if not directory.exists():
                _build_model(model_id, settings, directory)
        finally:
            lock.release()
    except OSError as error:
        raise LocalModelError(
            f"The model cannot be written to {directory.parent}: {error.strerror}. "
            f"Free some space or set LAB_CACHE to another directory, {OTHER_PROVIDER_HINT}."
        ) from None


def get_model_directory(model_id: str, settings: Settings) -> Path:
    """Changes with the engine's version, and with the weights if `model_id` is a directory."""
    if not find_spec("mistralrs"):
        raise LocalModelError(
            "The local model's engine, mistralrs, is not installed. It has no build for Intel "
            f"Macs or Windows on Arm. Elsewhere, install it, {OTHER_PROVIDER_HINT}."
        )
    source = Path(model_id).expanduser()
    weights = [(f.resolve(), f.stat().st_mtime_ns) for f in sorted(source.glob("*.safetensors"))]
    identity = f"{weights or model_id} {version('mistralrs')}"
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    return settings.cache_directory / f"{source.name}-q4k-{digest}"


def _build_model(model_id: str, settings: Settings, directory: Path) -> None:
    for abandoned in directory.parent.glob(f"{directory.name}.partial-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    check_disk(model_id, estimate_requirements(model_id, settings).disk_bytes, directory)
    downloads, token = _get_download_directory(directory), settings.get("HF_TOKEN")
    if (source := Path(model_id).expanduser()).is_dir():
        files = {path.name: path for path in source.iterdir()}
    else:
        files = download_files(list_remote_files(model_id, token), downloads, token)
    with TemporaryDirectory(
        prefix=f"{directory.name}.partial-", dir=directory.parent, ignore_cleanup_errors=True
    ) as scratch:
        try:
            quantise_model(files, Path(scratch)).rename(directory)
        except ValueError as error:
            raise LocalModelError(
                f"Quantising {model_id} failed: {error}. Check the free memory and disk space, "
                f"and that it is a text model in safetensors files, {OTHER_PROVIDER_HINT}."
            ) from None
    shutil.rmtree(downloads, ignore_errors=True)


def _get_download_directory(model_directory: Path) -> Path:
    return model_directory.with_name(f"{model_directory.name}.download")


def _sum_sizes(paths: Iterable[Path]) -> float:
    return sum(path.stat().st_size for path in paths)


def _acquire_lock(lock: FileLock) -> bool:
    try:
        lock.acquire(timeout=3)
    except Timeout:
        return False
    return True
