import asyncio
import json

import pytest
from strands import Agent
from strands.memory import InvocationTrigger, MemoryManager
from strands.storage import LocalFileStorage
from strands.vended_memory_stores.file_memory_store import FileMemoryStore

from shared import GuardedStore, LabError
from tests.scripted import ScriptedModel

FACTS = ["Flies ultra.", "Likes aisles."]
EXTRACTION = {"trigger": InvocationTrigger()}


class MessageStore:
    name, description, max_search_results, writable = "log", None, None, True
    extraction = EXTRACTION

    def __init__(self):
        self.messages = []

    async def search(self, query, options=None):
        return []

    async def add_messages(self, messages, context=None):
        self.messages += messages


def check_cabin(text):
    return ["there is no ultra cabin"] if "ultra" in text else []


def create_store(directory, **options):
    return FileMemoryStore(name="notes", storage=LocalFileStorage(str(directory)), **options)


def read_facts(directory):
    return sorted(path.read_text() for path in directory.rglob("*.md"))


@pytest.mark.parametrize("is_guarded", [False, True])
def test_extracted_facts_are_checked(tmp_path, is_guarded):
    store = create_store(tmp_path, extraction=EXTRACTION)
    guarded = GuardedStore(store, check_cabin)
    model = ScriptedModel("Noted.", json.dumps([{"content": fact} for fact in FACTS]))
    manager = MemoryManager([guarded if is_guarded else store])
    Agent(model, memory_manager=manager, callback_handler=None)("Hello.")
    assert read_facts(tmp_path) == FACTS[is_guarded:]
    assert [record["input"] for record in guarded.audit_trail()] == FACTS[:is_guarded]


def test_the_add_tool_is_checked(tmp_path):
    manager = MemoryManager([GuardedStore(create_store(tmp_path), check_cabin)], False, True)
    model = ScriptedModel([("add_memory", {"entries": FACTS})], "Done.")
    Agent(model, memory_manager=manager, callback_handler=None)("Hello.")
    assert read_facts(tmp_path) == FACTS[1:]


def test_raw_messages_are_checked():
    store = MessageStore()
    manager = MemoryManager([GuardedStore(store, check_cabin)])
    Agent(ScriptedModel("Noted."), memory_manager=manager, callback_handler=None)(FACTS[0])
    assert [message["content"] for message in store.messages] == [[{"text": "Noted."}]]


def test_a_check_that_raises_rejects(tmp_path):
    with pytest.raises(LabError, match="REJECTED"):
        asyncio.run(GuardedStore(create_store(tmp_path), lambda text: 1 / 0).add(FACTS[1]))
    assert read_facts(tmp_path) == []
