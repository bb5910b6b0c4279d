"""The SDK's failures, as a cause and a fix."""

from openai import APIConnectionError, APIError, APIStatusError, APITimeoutError

from apps.core.text import one_line, shorten
from apps.providers.hosted.endpoint import Endpoint
from apps.providers.model import ModelError, ModelSpec

LONGEST_QUOTE = 300


def explain(error: APIError | TimeoutError, endpoint: Endpoint, spec: ModelSpec) -> ModelError:
    if isinstance(error, TimeoutError | APITimeoutError):
        return ModelError(f"{endpoint.url} did not answer within {spec.timeout:g} s. Raise the timeout.")
    if isinstance(error, APIStatusError):
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        detail = f" ({quote(str(said), endpoint)})" if said else ""
        fix = _fix(error.status_code, endpoint, spec)
        return ModelError(f"{endpoint.url} answered {error.status_code}{detail}. {fix}")
    cause = quote(str(error.__cause__ or "") or str(error), endpoint)
    outcome = "cannot be reached" if isinstance(error, APIConnectionError) else "failed"
    return ModelError(f"{endpoint.url} {outcome} ({cause}). Check base_url, and that the server is running.")


def quote(text: str, endpoint: Endpoint) -> str:
    """Servers echo rejected keys. The key goes before the text is cut, so that no part of it stays."""
    return shorten(one_line(endpoint.without_key(text)), LONGEST_QUOTE)


def _fix(status: int, endpoint: Endpoint, spec: ModelSpec) -> str:
    if status in (401, 403):
        variable = endpoint.key_variable
        return f"Check the key in {variable}." if endpoint.key else f"Set {variable} to a key for it."
    if status == 404:
        return f"Check the model name {spec.model!r}, and base_url, which usually ends in /v1."
    if status == 429:
        return "Check the account's quota, or try again later."
    if status < 400:
        return "Redirects are not followed: set base_url to the final address."
    return "Try again later." if status >= 500 else "Check the model's settings and the prompt's length."
