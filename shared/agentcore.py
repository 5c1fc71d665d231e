"""Amazon Bedrock AgentCore Memory that raises on a failed read. Needs the agentcore extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, override

from bedrock_agentcore.memory.integrations.strands.session_manager import (
    AgentCoreMemorySessionManager,
)
from strands.types.session import SessionAgent, SessionMessage

from shared.errors import LabError


class AgentCoreMemory(AgentCoreMemorySessionManager):
    """The base class treats a failed read as an empty session, and then overwrites it."""

    @override
    def read_agent(self, session_id: str, agent_id: str, **kwargs: Any) -> SessionAgent | None:
        with self._raise_failed_reads() as events:
            agent = super().read_agent(session_id, agent_id, **kwargs)
        if events and agent is None:
            raise LabError("The state in AgentCore Memory is damaged. Use another session id.")
        return agent

    @override
    def list_messages(self, *args: Any, **kwargs: Any) -> list[SessionMessage]:
        with self._raise_failed_reads():
            return super().list_messages(*args, **kwargs)

    @contextmanager
    def _raise_failed_reads(self) -> Iterator[list[Any]]:
        client: Any = self.memory_client
        list_events, events, failures = client.list_events, [], []

        def raise_on_failure(**options: Any) -> Any:
            try:
                found = list_events(**options)
            except Exception as error:
                failures.append(error)
                raise
            events.extend(found)
            return found

        client.list_events = raise_on_failure
        try:
            yield events
        finally:
            client.list_events = list_events
        if failures:
            raise LabError(
                "AgentCore Memory cannot be read. Check the network and the AWS permissions."
            ) from failures[0]
