"""From a model's name to its provider. Providers load on use, because their libraries import slowly."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apps.providers.model import Model, ModelError, ModelSpec, Watcher

if TYPE_CHECKING:
    from apps.providers.hosted.batch import HostedModel

URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
FORMS = "Write anthropic:NAME, openai:NAME, local:ORG/NAME or local:/absolute/folder."


def check_name(name: str) -> None:
    spec = ModelSpec(name)
    if spec.provider not in ("local", *URLS):
        raise ValueError(f"{name!r} does not start with a known provider. {FORMS}")
    if not spec.model.strip():
        raise ValueError(f"{name!r} names no model. {FORMS}")
    if spec.provider == "local" and not (spec.model.startswith("/") or HUB_NAME.fullmatch(spec.model)):
        raise ValueError(f"{spec.model!r} is neither a Hugging Face name nor an absolute folder. {FORMS}")


def endpoint(spec: ModelSpec) -> str | None:
    """The URL that text is sent to."""
    return (spec.base_url or URLS[spec.provider]) if spec.provider in URLS else None


def key_variable(spec: ModelSpec) -> str | None:
    """The environment variable whose value is sent to the endpoint."""
    return (spec.api_key_env or KEY_VARIABLES[spec.provider]) if spec.provider in URLS else None


def open_model(spec: ModelSpec, watcher: Watcher) -> Model:
    try:
        check_name(spec.name)
    except ValueError as error:
        raise ModelError(f"The model cannot be opened: {error}") from None
    if hosted := _hosted(spec):
        return hosted
    from apps.providers.embedded.completion import EmbeddedModel

    return EmbeddedModel(spec, watcher)


def check_model(spec: ModelSpec) -> tuple[bool, str]:
    """Whether it is known to be ready, and a few words on it. It costs nothing. Raises ModelError."""
    if hosted := _hosted(spec):
        return hosted.check()
    if spec.model.startswith("/"):
        if not Path(spec.model).is_dir():
            raise ModelError(f"{spec.model} is not a folder. Name the folder that holds the model.")
        return False, "the folder is there; its model is checked on first use"
    from apps.providers.embedded.store import hub_folder

    is_there = hub_folder(spec.model).is_dir()
    return is_there, "downloaded" if is_there else "it is downloaded on first use"


def _hosted(spec: ModelSpec) -> "HostedModel[Any] | None":
    url, variable = endpoint(spec), key_variable(spec)
    if not (url and variable):
        return None
    from apps.providers.hosted.batch import HostedModel
    from apps.providers.hosted.endpoint import read_endpoint

    address = read_endpoint(url, variable, needs_key=not spec.base_url)
    if spec.provider == "anthropic":
        from apps.providers.hosted.messages import Messages

        return HostedModel(Messages(spec, address))
    from apps.providers.hosted.chat import ChatCompletions

    return HostedModel(ChatCompletions(spec, address))
