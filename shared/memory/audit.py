"""The audit trail: one JSON line for each rejected write, for people and never for the model."""

import json
import logging
import os
import re
import reprlib
from collections.abc import Container, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

MAX_FILE_BYTES = 5_000_000
BACKUP_COUNT = 4
MAX_TEXT_LENGTH = 2000
MASK = "[redacted]"
SECRET_NAME = re.compile(r"(?i)passw|passphrase|secret|token|api.?key|credential|\bpin\b|cvv")
# An API key (a long word of letters and digits), or a card number.
SECRET_TEXT = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]{24,}|\b(?:\d[ -]?){12,18}\d\b")

logger = logging.getLogger(__name__)


def append_record(path: Path, secret_names: Container[str] = (), **record: Any) -> None:
    """`secret_names` are further keys of `record["input"]` whose values must not be stored."""
    try:
        secrets = sorted(_find_secrets(record["input"], secret_names), key=len, reverse=True)
        record |= {
            key: _redact_secrets(record[key], secrets) for key in ("said", "input", "errors")
        }
        now = datetime.now(UTC).isoformat(timespec="seconds")
        line = json.dumps({"time": now, **record}, ensure_ascii=False)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            _rotate_files(path)
            # It holds what users said, so only its owner may read it.
            with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                path.chmod(0o600)
                file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
                is_torn = file.read(1) not in (b"", b"\n")  # a process died during its write
                file.write(b"\n" * is_torn + f"{line}\n".encode(errors="backslashreplace"))
    except (OSError, ValueError, RecursionError) as error:
        # The write is rejected either way, and a hook that raises would end the conversation.
        logger.error("A rejection of %s is not in the audit trail: %s", record["tool"], error)


def read_records(path: Path, sessions: Container[str]) -> list[dict[str, Any]]:
    """The records of `sessions`, oldest first. A damaged line is logged and skipped."""
    records = []
    for file in filter(Path.is_file, reversed(_list_files(path))):
        for number, line in enumerate(file.read_bytes().splitlines(), 1):
            try:
                if (record := json.loads(line))["session"] in sessions:
                    records.append(record)
            except ValueError, KeyError, TypeError:
                logger.warning("Line %d of the audit trail %s is damaged.", number, file)
    return records


def _list_files(path: Path) -> list[Path]:
    return [path, *(Path(f"{path}.{number}") for number in range(1, BACKUP_COUNT + 1))]


def _rotate_files(path: Path) -> None:
    if not path.is_file() or path.stat().st_size < MAX_FILE_BYTES:
        return
    files = _list_files(path)
    if files[-1].exists():
        logger.warning("The oldest audit records, in %s, are being deleted.", files[-1])
    for index in reversed(range(BACKUP_COUNT)):
        if files[index].exists():
            files[index].replace(files[index + 1]).chmod(0o600)


def _find_secrets(value: Any, names: Container[str], is_secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            is_named = key in names or bool(SECRET_NAME.search(str(key)))
            yield from _find_secrets(item, names, is_secret or is_named)
    elif isinstance(value, list):
        yield from (*_find_secrets(item, names, is_secret) for item in value)
    elif is_secret and value not in (None, ""):
        yield str(value)


def _redact_secrets(value: Any, secrets: Iterable[str]) -> Any:
    match value:
        case dict():
            return {str(key): _redact_secrets(item, secrets) for key, item in value.items()}
        case list():
            return [_redact_secrets(item, secrets) for item in value]
        case None | bool() | int() | float():
            return MASK if _redact_secrets(str(value), secrets) != str(value) else value
    text = str(value)
    for secret in secrets:
        # An error quotes a long value as its two ends.
        text = text.replace(secret, MASK).replace(reprlib.repr(secret), MASK)
    suffix = "…" * (len(text) > MAX_TEXT_LENGTH)
    return SECRET_TEXT.sub(MASK, text[:MAX_TEXT_LENGTH]) + suffix
