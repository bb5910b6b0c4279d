"""Where a model's requests go, and whose credential they carry: at its maker, a gateway or a cloud."""

import os
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote, urlsplit

from apps.providers.keys import key_named
from apps.providers.model import Cloud, ModelError
from apps.providers.signers import AwsSigner, AzureSigner, GoogleSigner, KeySigner, Signer

ApiName = Literal["anthropic", "openai"]

# Both become part of an address, so neither may hold a character that would lead elsewhere.
REGION = re.compile(r"[a-z][a-z0-9-]{0,38}[a-z0-9]")
PROJECT = re.compile(r"[a-z0-9][a-z0-9.:-]{0,99}")
AZURE_RESOURCE = re.compile(r"[A-Za-z0-9-]{1,64}")

MAKER_URLS: dict[ApiName, str] = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
}
# The variables that the makers' own programs read. The first that has a value is used.
KEY_VARIABLES: dict[tuple[ApiName, str | None], tuple[str, ...]] = {
    ("anthropic", None): ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    ("openai", None): ("OPENAI_API_KEY",),
    ("anthropic", "azure"): ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"),
    ("openai", "azure"): ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
    ("anthropic", "bedrock"): ("AWS_BEARER_TOKEN_BEDROCK",),
    ("openai", "bedrock"): ("AWS_BEARER_TOKEN_BEDROCK",),
    ("anthropic", "vertex"): (),
    ("openai", "vertex"): (),
}
BEARER_VARIABLES = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "AZURE_OPENAI_AD_TOKEN")
KEYS_PAGE = "Administration, Keys"
ACCOUNTS = {"azure": "Azure", "bedrock": "AWS", "vertex": "Google Cloud"}
AZURE_SCOPES = {
    "anthropic": "https://ai.azure.com/.default",
    "openai": "https://cognitiveservices.azure.com/.default",
}
MODEL_CALL = re.compile(
    r"/(messages(/count_tokens)?|chat/completions|responses(/compact)?"
    r"|model/.+/(invoke|invoke-with-response-stream|count-tokens)"
    r"|publishers/anthropic/models/[^/]+:(rawPredict|streamRawPredict))\Z"
)


@dataclass(frozen=True)
class Service:
    api: ApiName
    base_url: str | None = None
    api_key_env: str | None = None
    cloud: Cloud | None = None

    @property
    def url(self) -> str:
        """What `base_url` is for the maker's SDK. Anthropic's adds the project to Vertex's by itself."""
        cloud = self.cloud
        if self.base_url or cloud is None:
            return self.base_url or MAKER_URLS[self.api]
        if cloud.name == "bedrock":
            root = f"https://bedrock-runtime.{cloud.region}.amazonaws.com"
            return root if self.api == "anthropic" else f"{root}/openai/v1"
        if cloud.name == "vertex":
            root = f"https://{_vertex_host(cloud.region)}/v1"
            return root if self.api == "anthropic" else f"{root}{vertex_location(cloud)}/endpoints/openapi"
        raise ModelError("Azure needs a `base_url`: the address of your resource.")

    @property
    def key_variable(self) -> str | None:
        """The variable whose value is sent. None where the cloud account's own credentials are used."""
        if self.api_key_env:
            return self.api_key_env
        variables = KEY_VARIABLES[self.api, self.cloud.name if self.cloud else None]
        return next(filter(key_named, variables), None if self.cloud else variables[0])

    @property
    def credential(self) -> str:
        """In words, for the trust prompt and for advice."""
        variable = self.key_variable
        if variable is None and self.cloud:
            return f"your {ACCOUNTS[self.cloud.name]} credentials"
        return f"the key in {variable}"

    @property
    def is_mantle(self) -> bool:
        """Bedrock's second endpoint takes the makers' own requests, and is signed under its own name."""
        return (urlsplit(self.url).hostname or "").startswith("bedrock-mantle.")

    def signer(self, key: str | None = None) -> Signer:
        """Raises ModelError if the key or the cloud's library is missing. It reaches no network yet.

        `key` takes the place of its variable's value.
        """
        variable = self.key_variable
        if variable is None and self.cloud:
            return self._account_signer(self.cloud)
        key = key or key_named(variable or "")
        # A server of the user's own may ask for no key.
        if not key and (self.cloud or not self.base_url):
            raise ModelError(f"{variable} is not set. Set it, or have an admin enter it under {KEYS_PAGE}.")
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{variable} holds characters that no key has. Copy the key again.")
        return KeySigner(key, self._key_headers(variable))

    def _key_headers(self, variable: str | None) -> tuple[str, ...]:
        if variable in BEARER_VARIABLES:
            return ("Authorization",)
        if self.cloud and self.cloud.name == "azure":
            return ("Api-Key", "X-Api-Key") if self.api == "anthropic" else ("Api-Key",)
        if self.api == "anthropic" and self.base_url and not self.cloud:
            # Anthropic takes the key as a bearer token. Some gateways know only its older header.
            return ("Authorization", "X-Api-Key")
        return ("Authorization",)

    def _account_signer(self, cloud: Cloud) -> Signer:
        if cloud.name == "bedrock":
            return AwsSigner("bedrock-mantle" if self.is_mantle else "bedrock", cloud.region or "")
        return GoogleSigner() if cloud.name == "vertex" else AzureSigner(AZURE_SCOPES[self.api])


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and url.isprintable() and parts.scheme in ("http", "https") and "@" not in parts.netloc


def vertex_location(cloud: Cloud) -> str:
    return f"/projects/{cloud.project}/locations/{cloud.region}"


def _vertex_host(region: str | None) -> str:
    if region == "global":
        return "aiplatform.googleapis.com"
    if region in ("us", "eu"):
        return f"aiplatform.{region}.rep.googleapis.com"
    return f"{region}-aiplatform.googleapis.com"


def check_cloud(cloud: Cloud, base_url: str | None) -> None:
    """Raises ValueError unless the settings name one address."""
    if cloud.name == "azure" and (not base_url or cloud.region or cloud.project):
        raise ValueError(
            "Azure needs a `base_url`, the address of your resource, and no `region` or `project`"
        )
    if cloud.name == "bedrock" and (not REGION.fullmatch(cloud.region or "") or cloud.project):
        raise ValueError("Bedrock needs a `region`, such as us-east-1, and no `project`")
    is_located = REGION.fullmatch(cloud.region or "") and PROJECT.fullmatch(cloud.project or "")
    if cloud.name == "vertex" and not is_located:
        raise ValueError("Vertex needs a `region`, such as global, and a `project`")


def is_model_call(method: str, url: str) -> bool:
    """A cloud account can do much more than ask a model, so a relay should sign nothing else."""
    path = unquote(urlsplit(url).path)
    is_plain = ".." not in path and not any(sign in path for sign in ";?#\\")
    return method == "POST" and is_plain and bool(MODEL_CALL.search(path))


def service_in_environment() -> Service | None:
    """The cloud that Claude Code's own variables choose, if any. Raises ModelError if they are incomplete."""
    given = {name: value.strip() for name, value in os.environ.items() if value.strip()}
    chosen = {name for name, value in given.items() if value.lower() in ("1", "true", "yes", "on")}
    if "CLAUDE_CODE_USE_BEDROCK" in chosen:
        cloud = Cloud("bedrock", given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION"))
        url, needed = given.get("ANTHROPIC_BEDROCK_BASE_URL"), "AWS_REGION"
    elif "CLAUDE_CODE_USE_VERTEX" in chosen:
        project = given.get("ANTHROPIC_VERTEX_PROJECT_ID") or given.get("GOOGLE_CLOUD_PROJECT")
        cloud = Cloud("vertex", given.get("CLOUD_ML_REGION"), project)
        url = given.get("ANTHROPIC_VERTEX_BASE_URL")
        needed = "CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID"
    elif "CLAUDE_CODE_USE_FOUNDRY" in chosen:
        cloud, resource = Cloud("azure"), given.get("ANTHROPIC_FOUNDRY_RESOURCE", "")
        url, needed = given.get("ANTHROPIC_FOUNDRY_BASE_URL"), "ANTHROPIC_FOUNDRY_RESOURCE"
        if not url and AZURE_RESOURCE.fullmatch(resource):
            url = f"https://{resource}.services.ai.azure.com/anthropic"
    else:
        return None
    try:
        check_cloud(cloud, url)
    except ValueError:
        raise ModelError(f"Claude Code is set to use {ACCOUNTS[cloud.name]}. Set {needed} too.") from None
    return Service("anthropic", url, cloud=cloud)
