"""Build each provider's model from the settings."""

from typing import Any

from strands.models import Model
lazy import boto3
lazy from botocore.config import Config
lazy from strands.models.anthropic import AnthropicModel
lazy from strands.models.bedrock import BedrockModel
lazy from strands.models.ollama import OllamaModel
lazy from strands.models.openai import OpenAIModel

from shared.errors import LabError
from shared.models.local.model import LocalModel
from shared.models.provider_errors import InvalidKeyError
from shared.models.remote import READ_TIMEOUT_SECONDS, RemoteModel
from shared.settings import Settings

# The actor, and a cheaper critic where the provider has one.
DEFAULT_MODELS: dict[str, tuple[str, str | None]] = {
    "local": ("HuggingFaceTB/SmolLM3-3B", None),
    "openai": ("gpt-4o-mini", None),
    "anthropic": ("claude-sonnet-4-6", "claude-haiku-4-5-20251001"),
    "bedrock": (
        "global.anthropic.claude-sonnet-4-6",
        "global.anthropic.claude-haiku-4-5-20251001-v1:0",
    ),
    "ollama": ("llama3.2", None),
}
MAX_REPLY_TOKENS = 1024
OLLAMA_CONTEXT = 8192
SECRET_SETTINGS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_BEARER_TOKEN_BEDROCK")


def build_model(provider: str, model_id: str, settings: Settings) -> Model:
    model: Model
    url = None
    match provider:
        case "openai":
            url = settings.get("OPENAI_BASE_URL")
            model = OpenAIModel(
                client_args=_build_client_args("OPENAI", settings),
                model_id=model_id,
                params={"temperature": 0, "max_tokens": MAX_REPLY_TOKENS},
            )
        case "anthropic":
            url = settings.get("ANTHROPIC_BASE_URL")
            model = AnthropicModel(
                client_args=_build_client_args("ANTHROPIC", settings),
                model_id=model_id,
                max_tokens=MAX_REPLY_TOKENS,
            )
        case "bedrock":
            model = BedrockModel(
                boto_session=_create_aws_session(settings),
                boto_client_config=Config(
                    read_timeout=READ_TIMEOUT_SECONDS, retries={"total_max_attempts": 1}
                ),
                endpoint_url=settings.get("AWS_ENDPOINT_URL"),
                api_key=settings.get("AWS_BEARER_TOKEN_BEDROCK"),
                model_id=model_id,
                max_tokens=MAX_REPLY_TOKENS,
            )
        case "ollama":
            url = settings.get("OLLAMA_HOST") or "127.0.0.1:11434"
            model = OllamaModel(
                url,
                ollama_client_args={"timeout": READ_TIMEOUT_SECONDS},
                model_id=model_id,
                temperature=0,
                max_tokens=MAX_REPLY_TOKENS,
                context_window_limit=OLLAMA_CONTEXT,
                options={"num_ctx": OLLAMA_CONTEXT},
            )
        case _:
            return LocalModel(model_id, settings)
    return RemoteModel(model, provider, url, [*filter(None, map(settings.get, SECRET_SETTINGS))])


def _build_client_args(prefix: str, settings: Settings) -> dict[str, Any]:
    key, url = settings.get(f"{prefix}_API_KEY"), settings.get(f"{prefix}_BASE_URL")
    if not key and not url:
        raise InvalidKeyError(
            f"{prefix}_API_KEY is not set. Add it to .env, or remove MODEL_PROVIDER."
        )
    return {
        "api_key": key or "none",  # the client requires a key, even if the server does not
        "base_url": url,
        "timeout": READ_TIMEOUT_SECONDS,
        "max_retries": 0,
        # Each call has its own event loop, in which a connection kept from the last one fails.
        "default_headers": {"Connection": "close"},
    }


def _create_aws_session(settings: Settings) -> Any:
    try:
        session = boto3.Session(
            aws_access_key_id=settings.get("AWS_ACCESS_KEY_ID"),
            aws_secret_access_key=settings.get("AWS_SECRET_ACCESS_KEY"),
            aws_session_token=settings.get("AWS_SESSION_TOKEN"),
            profile_name=settings.get("AWS_PROFILE"),
            region_name=settings.get("AWS_REGION"),
        )
    except Exception as error:
        raise LabError(f"The AWS settings do not work: {error}. Correct them in .env.") from None
    return session
