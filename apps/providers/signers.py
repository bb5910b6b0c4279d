"""The headers that authorise one request: from a key, or from a cloud account through its maker's library."""

import importlib
import threading
from typing import Any

from apps.core.errors import OutageError
from apps.core.text import one_line, shorten
from apps.providers.model import ModelError

GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
LONGEST_CAUSE = 300


class Signer:
    """Threads may share one."""

    def __init__(self) -> None:
        self.secrets: frozenset[str] = frozenset()  # all that it has used so far, to be masked in any text
        self._lock = threading.Lock()

    def headers(self, method: str, url: str, body: bytes) -> dict[str, str]:
        """For exactly this request. It may block while a token is fetched.

        Raises ModelError if there are no credentials, and OutageError if they cannot be renewed.
        """
        with self._lock:
            return self._sign(method, url, body)

    def _sign(self, method: str, url: str, body: bytes) -> dict[str, str]:
        raise NotImplementedError

    def _remember(self, *secrets: str | None) -> None:
        self.secrets |= {secret for secret in secrets if secret}


class KeySigner(Signer):
    def __init__(self, key: str, header_names: tuple[str, ...]) -> None:
        super().__init__()
        self._remember(key)
        self._headers = {name: f"Bearer {key}" if name == "Authorization" else key for name in header_names}

    def _sign(self, method: str, url: str, body: bytes) -> dict[str, str]:
        return dict(self._headers) if self.secrets else {}


class AwsSigner(Signer):
    def __init__(self, service: str, region: str) -> None:
        super().__init__()
        _require("botocore", "bedrock", "Bedrock without AWS_BEARER_TOKEN_BEDROCK")
        self._service, self._region = service, region
        self._credentials: Any = None

    def _sign(self, method: str, url: str, body: bytes) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError, ClientError, ProfileNotFound
        from botocore.session import Session

        try:
            self._credentials = self._credentials or Session().get_credentials()
            if self._credentials is None:
                raise ModelError(
                    "No AWS credentials were found. Set AWS_BEARER_TOKEN_BEDROCK or AWS_PROFILE, "
                    "or run `aws configure`."
                )
            current = self._credentials.get_frozen_credentials()
        except ProfileNotFound as error:
            raise ModelError(f"{error}. Check AWS_PROFILE.") from None
        # botocore raises a plain RuntimeError when renewed credentials have already expired.
        except (BotoCoreError, ClientError, RuntimeError) as error:
            raise _not_renewed("AWS", error, "Check them, or run `aws sso login`") from None
        self._remember(current.secret_key, current.token)
        request = AWSRequest(method, url, {"Content-Type": "application/json"} if body else {}, body)
        SigV4Auth(current, self._service, self._region).add_auth(request)
        return dict(request.headers.items())


class GoogleSigner(Signer):
    def __init__(self) -> None:
        super().__init__()
        _require("google.auth.transport.requests", "vertex", "Vertex")
        self._credentials: Any = None

    def _sign(self, method: str, url: str, body: bytes) -> dict[str, str]:
        import google.auth
        from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
        from google.auth.transport.requests import Request

        fix = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
        headers: dict[str, str] = {}
        try:
            self._credentials = self._credentials or google.auth.default(scopes=[GOOGLE_SCOPE])[0]
            if not self._credentials.valid:
                self._credentials.refresh(Request())
        except DefaultCredentialsError as error:
            raise ModelError(f"No Google Cloud credentials were found ({_cause(error)}). {fix}.") from None
        except GoogleAuthError as error:
            raise _not_renewed("Google Cloud", error, fix) from None
        self._remember(self._credentials.token)
        self._credentials.apply(headers)
        return {name.title(): value for name, value in headers.items()}


class AzureSigner(Signer):
    def __init__(self, scope: str) -> None:
        super().__init__()
        _require("azure.identity", "azure", "Azure without an API key")
        self._scope = scope
        self._token_provider: Any = None

    def _sign(self, method: str, url: str, body: bytes) -> dict[str, str]:
        from azure.core.exceptions import AzureError
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider

        try:
            if self._token_provider is None:
                self._token_provider = get_bearer_token_provider(DefaultAzureCredential(), self._scope)
            token = self._token_provider()
        # The library has one error for credentials that are missing and for those that have expired.
        except (AzureError, ValueError) as error:
            raise _not_renewed("Azure", error, "Run `az login`, or set an API key") from None
        self._remember(token)
        return {"Authorization": f"Bearer {token}"}


def _require(module: str, extra: str, use: str) -> None:
    try:
        importlib.import_module(module)
    except ImportError:
        raise ModelError(f"{use} needs a library. Install Overgraft as `overgraft[{extra}]`.") from None


def _not_renewed(account: str, error: Exception, fix: str) -> OutageError:
    return OutageError(f"Your {account} credentials gave no token ({_cause(error)}). {fix}.")


def _cause(error: Exception) -> str:
    return shorten(one_line(str(error)), LONGEST_CAUSE)
