"""A session that raises on a stale write, where Strands' own overwrites it."""

import asyncio
import copy
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from filelock import FileLock
from strands.session import SnapshotSessionManager
from strands.storage import LocalFileStorage, S3Storage, Storage
from strands.types.exceptions import StorageError

from shared.errors import StaleSessionError

_process_lock = threading.Lock()


def create_session(session_id: str, storage: Storage) -> SnapshotSessionManager:
    """Saves after each message. Create one for each `Agent`."""
    checked: Any = CompareAndSwapStorage(storage)
    return SnapshotSessionManager(session_id, storage=checked, save_latest_on="message")


class CompareAndSwapStorage:
    """Overwrites a key only if it still holds what this object last read or wrote."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._expected: dict[str, bytes | None] = {}
        self._lock = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._storage, name)

    async def read(self, key: str) -> bytes | None:
        data = self._expected[key] = await self._storage.read(key)
        return data

    async def delete(self, key: str) -> None:
        await self._storage.delete(key)
        self._expected.pop(key, None)

    async def write(self, key: str, data: bytes) -> None:
        def swap_value() -> None:
            with self._lock:
                if isinstance(self._storage, S3Storage):
                    is_swapped = _swap_on_s3(self._storage, key, self._expected.get(key), data)
                else:
                    is_swapped = self._swap_under_lock(key, data)
                if not is_swapped:
                    raise StaleSessionError(
                        "Another agent has saved this session since this one loaded it. Nothing "
                        "was overwritten. Create a new Agent, and send the message again."
                    )
                self._expected[key] = data

        await asyncio.to_thread(swap_value)

    def _swap_under_lock(self, key: str, data: bytes) -> bool:
        lock: AbstractContextManager[Any] = _process_lock
        if isinstance(self._storage, LocalFileStorage):
            directory = Path(self._storage.base_dir)
            directory.mkdir(0o700, parents=True, exist_ok=True)
            lock = FileLock(directory / ".__strands_lock")  # Strands does not list this prefix
        with lock:
            if is_current := asyncio.run(self._storage.read(key)) == self._expected.get(key):
                asyncio.run(self._storage.write(key, data))
        return is_current


def _swap_on_s3(storage: S3Storage, key: str, expected: bytes | None, data: bytes) -> bool:
    """S3Storage has no public way to make a conditional write."""
    client, condition = storage._get_client(), {"IfNoneMatch": "*"}
    if expected is not None:
        try:
            current = client.get_object(Bucket=storage._bucket, Key=storage._prefix + key)
        except client.exceptions.NoSuchKey:
            return False
        if current["Body"].read() != expected:
            return False
        condition = {"IfMatch": current["ETag"]}
    conditional = copy.copy(storage)
    conditional._put_object_kwargs = storage._put_object_kwargs | condition
    try:
        asyncio.run(conditional.write(key, data))
    except StorageError as error:
        metadata = getattr(error.__cause__, "response", {}).get("ResponseMetadata", {})
        if metadata.get("HTTPStatusCode") not in (409, 412):
            raise
        return False
    return True
