"""Guard a long-term store of Strands' `MemoryManager`, which also writes with no tool call."""

import asyncio
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Self

from strands.memory import MemoryStore, ModelExtractor
from strands.types.content import Message

from shared.errors import RejectedMemoryError
from shared.memory.audit import append_record, read_records
from shared.memory.checks import Check, run_check
from shared.memory.history import REJECTED, get_text
from shared.settings import load_settings


class GuardedStore:
    """`check(text)` sees every fact and message before `store` does, and returns its errors.

    The store's own tools are not offered to the agent, because they would bypass the check.
    """

    def __new__(cls, store: MemoryStore, *_: Any, **__: Any) -> Self:
        # MemoryManager reads from a store's class whether it can add a fact.
        return object.__new__(cls if _has_method(store, "add") else _MessageStore)  # type: ignore[return-value]

    def __init__(
        self, store: MemoryStore, check: Check, audit_file: str | Path | None = None
    ) -> None:
        self._store, self._check = store, check
        self.audit_file = Path(audit_file or load_settings().audit_file)
        self.name, self.description, self.writable = store.name, store.description, store.writable
        self.max_search_results = store.max_search_results
        self.extraction: Any = store.extraction
        if store.extraction not in (None, False):
            config: dict[str, Any] = (
                {**store.extraction} if isinstance(store.extraction, dict) else {}
            )
            extractor = config.get("extractor")
            if extractor or not _has_method(store, "add_messages"):
                config["extractor"] = _GuardedExtractor(extractor or ModelExtractor(), self)
            self.extraction = config or True

    async def initialize(self) -> None:
        if _has_method(self._store, "initialize"):
            await self._store.initialize()

    async def search(self, query: str, options: Any = None) -> Any:
        return await self._store.search(query, options)

    async def add(self, content: str, metadata: Any = None) -> Any:
        if errors := await self.check_text(content, metadata, "add"):
            raise RejectedMemoryError(REJECTED + "; ".join(errors))
        return await self._store.add(content, metadata)

    async def add_messages(self, messages: list[Message], context: Any = None) -> Any:
        """A message that fails the check is left out."""
        passed = [not await self.check_text(_format_message(m), None, "messages") for m in messages]
        if context and context.sequence_numbers:
            numbers = list(compress(context.sequence_numbers, passed))
            context = replace(context, sequence_numbers=numbers)
        kept = list(compress(messages, passed))
        return await self._store.add_messages(kept, context) if kept else None

    async def check_text(self, text: str, metadata: Any, route: str) -> list[str]:
        if errors := await run_check(self._check, text, metadata=metadata):
            record: dict[str, Any] = {"said": "", "tool": route, "input": text, "errors": errors}
            session = f"store:{self.name}"
            await asyncio.to_thread(append_record, self.audit_file, session=session, **record)
        return errors

    def audit_trail(self) -> list[dict[str, Any]]:
        return read_records(self.audit_file, {f"store:{self.name}"})


class _MessageStore(GuardedStore):
    add = None  # type: ignore[assignment]


class _GuardedExtractor:
    """Drops a rejected fact. If `add` raised on it, Strands would retry the extraction."""

    def __init__(self, extractor: Any, store: GuardedStore) -> None:
        self._extractor, self._store = extractor, store

    async def extract(self, messages: list[Message], context: Any = None) -> list[Any]:
        facts = await self._extractor.extract(messages, context)
        check = self._store.check_text
        return [
            each for each in facts if not await check(each.content, each.metadata, "extraction")
        ]


def _format_message(message: Message) -> str:
    """Tool calls and results can reach a store too."""
    others = [str(block) for block in message["content"] if "text" not in block]
    return " ".join([get_text(message), *others]).strip()


def _has_method(store: object, name: str) -> bool:
    return getattr(type(store), name, None) not in (None, getattr(MemoryStore, name))
