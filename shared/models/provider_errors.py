"""One error class for each cause of a provider's failure, with a message that names the fix."""

import re
from collections.abc import Iterator

from strands.types.exceptions import ModelThrottledException

from shared.errors import LabError

# The settings that hold each provider's credentials and address.
SETTING_NAMES = {
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    "bedrock": ("the AWS credentials or AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"),
    "ollama": ("OLLAMA_HOST", "OLLAMA_HOST"),
}


class ProviderError(LabError):
    """A request to a provider failed. A subclass names the cause where it is known."""

    template = "{provider} failed ({detail}). Try again, or choose another MODEL_PROVIDER."

    @classmethod
    def create(cls, provider: str, model_id: str, detail: object = "") -> ProviderError:
        key, address = SETTING_NAMES[provider]
        pull = f"Run `ollama pull {model_id}`, or set" if provider == "ollama" else "Set"
        names = {"key": key, "address": address, "pull_or_set": pull}
        return cls(cls.template.format(provider=provider, model=model_id, detail=detail, **names))


class InvalidKeyError(ProviderError):
    template = "{provider} has no valid key. Check {key} in .env, and run the set-up again."


class PermissionDeniedError(ProviderError):
    template = (
        "{provider} denied permission to call {model} ({detail}). Ask the account's administrator."
    )


class IamPermissionError(PermissionDeniedError):
    template = (
        "Your IAM identity is not authorized to call {model}. Ask for a policy that allows "
        "bedrock:InvokeModel and bedrock:InvokeModelWithResponseStream."
    )


class ModelAccessError(PermissionDeniedError):
    template = (
        "Your {provider} account has no access to the model {model}. Enable model access in the "
        "provider's console, or set another ACTOR_MODEL or CRITIC_MODEL."
    )


class UseCaseRequiredError(ProviderError):
    template = (
        "{provider} needs your account's use case details before it serves {model}. Submit the "
        "form in the Bedrock console, and try again in 15 minutes."
    )


class ModelNotFoundError(ProviderError):
    template = "{provider} has no model {model}. {pull_or_set} ACTOR_MODEL or CRITIC_MODEL in .env."


class QuotaExhaustedError(ProviderError):
    template = (
        "Your {provider} quota or credit is exhausted. Check the account's billing and limits, "
        "or choose another MODEL_PROVIDER."
    )


class RateLimitError(ProviderError):
    template = "{provider} keeps answering with a rate limit. Wait a minute, and try again."


class OverloadedError(ProviderError):
    template = "{provider} is overloaded. Try again later, or choose another MODEL_PROVIDER."


class ProviderTimeoutError(ProviderError):
    template = "{provider} {detail}. Try again, check {address}, or use a faster model."


class ProviderConnectionError(ProviderError):
    template = "{provider} cannot be reached. Check the network, its server and {address}."


class IncompleteReplyError(ProviderError):
    template = (
        "The {provider} stream ended without a stop reason or usage. Try again, and check "
        "{address} and that the network needs no sign-in."
    )


def classify_error(error: Exception) -> type[ProviderError]:
    """Providers reuse one HTTP status for several causes, so the error's text decides first."""
    causes = list(_iterate_causes(error))
    status = next(filter(None, map(_get_status, causes)), None)
    types = " ".join(type(cause).__name__ for cause in causes)
    text = " ".join(f"{cause} {getattr(cause, 'body', '')}" for cause in causes)

    def has_text(pattern: str) -> bool:
        return bool(re.search(pattern, text, re.IGNORECASE))

    if has_text("insufficient_quota|credit balance|billing_error|ServiceQuotaExceeded|per day, "):
        return QuotaExhaustedError
    if has_text("use case details"):
        return UseCaseRequiredError
    if status == 401 or re.search("Credential|Token|SSO", types):
        return InvalidKeyError
    if status == 403:
        if has_text(
            "UnrecognizedClient|Signature|ExpiredToken|security token|API key|bearer token"
        ):
            return PermissionDeniedError if has_text("permission_error") else InvalidKeyError
        if has_text("access to (the )?model|model access|aws-marketplace"):
            return ModelAccessError
        return IamPermissionError if has_text("not authorized to") else PermissionDeniedError
    if status in (503, 529) or has_text("overloaded_error|ServiceUnavailable"):
        return OverloadedError
    if status == 429 or isinstance(error, ModelThrottledException):
        return RateLimitError
    if status == 404 or has_text("model identifier is invalid"):
        return ModelNotFoundError
    if "Timeout" in types:
        return ProviderTimeoutError
    if "Connect" in types:
        return ProviderConnectionError
    if re.search("JSONDecode|Checksum|Protocol", types):
        return IncompleteReplyError
    return ProviderError


def _iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _get_status(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # boto3
        return int(response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))
    return getattr(error, "status_code", None)
