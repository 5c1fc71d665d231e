"""Memory guardrails and reflection loops for Strands agents."""

# Lazy, so that importing validate_entry does not load an agent framework.
lazy from shared.errors import LabError
lazy from shared.extraction.checks import check_contract
lazy from shared.extraction.contract import extract_contract
lazy from shared.extraction.documents import load_document
lazy from shared.extraction.pipeline import extract_fields
lazy from shared.flights.grounding import fare_matches_duffel, follows_from_request
lazy from shared.guardrail import MemoryGuardrailHook
lazy from shared.memory.session import create_session
lazy from shared.memory.state import remember, set_aside_invalid
lazy from shared.memory.store import GuardedStore
lazy from shared.memory.user_words import Unconfirmed
lazy from shared.models import get_models
lazy from shared.reflection import Issue, with_reflection, with_reflection_async
lazy from shared.schemas import FLIGHT_SCHEMA
lazy from shared.token_meter import TokenMeter
lazy from shared.validator import validate_entry

__all__ = [
    "FLIGHT_SCHEMA",
    "GuardedStore",
    "Issue",
    "LabError",
    "MemoryGuardrailHook",
    "TokenMeter",
    "Unconfirmed",
    "check_contract",
    "create_session",
    "extract_contract",
    "extract_fields",
    "fare_matches_duffel",
    "follows_from_request",
    "get_models",
    "load_document",
    "remember",
    "set_aside_invalid",
    "validate_entry",
    "with_reflection",
    "with_reflection_async",
]
