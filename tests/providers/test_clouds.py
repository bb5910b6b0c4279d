"""Hosted models at gateways and clouds, against a server that records paths, headers and bodies."""

import json
import socket
import sys
from types import SimpleNamespace

import pytest

from apps.core.errors import OutageError
from apps.providers.clouds import Service, is_model_call, service_in_environment
from apps.providers.model import Cloud, ModelError, ModelSpec
from apps.providers.registry import check_model, credential, open_model
from tests.model_server import QuietHandler, completion, message, serving
from tests.providers import cloud_accounts as accounts
from tests.providers.watchers import Recorder

AZURE, BEDROCK, VERTEX = Cloud("azure"), Cloud("bedrock", "eu-west-1"), Cloud("vertex", "global", "shop")
SONNET = "claude-sonnet-4-5-20250929"
KEY = "dummy-key-1234"
CREDENTIALS = ("authorization", "api-key", "x-api-key")


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Should a new version of a cloud's library look anywhere else, it is stopped and the test fails."""
    look_up, others = socket.getaddrinfo, []

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            others.append(host)
            raise OSError("only loopback may be reached")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    yield
    assert others == []


@pytest.fixture
def server():
    class Handler(QuietHandler):
        def do_POST(self):  # noqa: N802
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {name.lower(): value for name, value in self.headers.items()}
            found.requests.append(SimpleNamespace(path=self.path, headers=headers, body=body))
            answer = completion("hi") if "/chat/" in self.path else message("hi", SONNET)
            self.respond(*found.refusal or (200, answer))

    with serving(Handler) as found:
        found.refusal = None
        yield found


@pytest.fixture
def tokens():
    with accounts.token_server() as found:
        yield found


def ask(name, url, cloud=None, prompts=("hello",), **settings):
    model = open_model(ModelSpec(name, url, cloud=cloud, **settings), Recorder())
    return model.answer("Be brief.", prompts, Recorder())[0]


@pytest.mark.parametrize(
    ("api", "cloud", "url"),
    [
        ("anthropic", BEDROCK, "https://bedrock-runtime.eu-west-1.amazonaws.com"),
        ("openai", BEDROCK, "https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1"),
        ("anthropic", VERTEX, "https://aiplatform.googleapis.com/v1"),
        ("anthropic", Cloud("vertex", "eu", "shop"), "https://aiplatform.eu.rep.googleapis.com/v1"),
        (
            "openai",
            Cloud("vertex", "us-east5", "shop"),
            "https://us-east5-aiplatform.googleapis.com/v1/projects/shop/locations/us-east5/endpoints/openapi",
        ),
    ],
)
def test_a_region_gives_the_address(api, cloud, url):
    assert Service(api, cloud=cloud).url == url


@pytest.mark.parametrize(
    ("api", "cloud", "variable", "sent"),
    [
        ("anthropic", None, "ANTHROPIC_AUTH_TOKEN", {"authorization": f"Bearer {KEY}"}),
        ("anthropic", AZURE, "ANTHROPIC_FOUNDRY_API_KEY", {"api-key": KEY, "x-api-key": KEY}),
        ("anthropic", AZURE, "ANTHROPIC_FOUNDRY_AUTH_TOKEN", {"authorization": f"Bearer {KEY}"}),
        ("openai", AZURE, "AZURE_OPENAI_API_KEY", {"api-key": KEY}),
        ("openai", AZURE, "AZURE_OPENAI_AD_TOKEN", {"authorization": f"Bearer {KEY}"}),
        ("anthropic", BEDROCK, "AWS_BEARER_TOKEN_BEDROCK", {"authorization": f"Bearer {KEY}"}),
        ("openai", BEDROCK, "AWS_BEARER_TOKEN_BEDROCK", {"authorization": f"Bearer {KEY}"}),
    ],
)
def test_each_key_goes_in_its_own_header_and_is_named_for_trust(
    api, cloud, variable, sent, server, monkeypatch
):
    monkeypatch.setenv(variable, KEY)
    if cloud:
        monkeypatch.setenv(f"{api.upper()}_API_KEY", "the-makers-own")

    assert ask(f"{api}:m", server.address, cloud).text == "hi"

    assert {name: value for name, value in server.requests[0].headers.items() if name in CREDENTIALS} == sent
    assert credential(ModelSpec(f"{api}:m", server.address, cloud=cloud)) == f"the key in {variable}"


@pytest.mark.parametrize(
    ("model", "path", "dollars"),
    [
        (f"global.anthropic.{SONNET}-v1:0", f"/model/global.anthropic.{SONNET}-v1:0/invoke", 0.0045),
        (f"eu.anthropic.{SONNET}-v1:0", f"/model/eu.anthropic.{SONNET}-v1:0/invoke", 0.00495),
        (
            "arn:aws:bedrock:eu-west-1:1:profile/a",
            "/model/arn:aws:bedrock:eu-west-1:1:profile%2Fa/invoke",
            None,
        ),
    ],
)
def test_bedrock_gets_a_signed_request_and_is_priced_by_the_id(model, path, dollars, server, monkeypatch):
    accounts.aws_account(monkeypatch)

    reply = ask(f"anthropic:{model}", server.address, BEDROCK, ["Grüße"])

    [seen] = server.requests
    assert (seen.path, seen.headers["x-amz-security-token"]) == (path, accounts.AWS_SESSION)
    assert accounts.is_signed("POST", seen.path, seen.headers, seen.body, "eu-west-1")
    assert not accounts.is_signed("POST", seen.path, seen.headers, seen.body + b" ", "eu-west-1")
    body = json.loads(seen.body)
    assert (body["anthropic_version"], "model" in body) == ("bedrock-2023-05-31", False)
    assert reply.cost_usd == pytest.approx(dollars)


def test_an_aws_profile_signs_for_openais_protocol_too(server, monkeypatch, tmp_path):
    profile = f"[work]\naws_access_key_id={accounts.AWS_ID}\naws_secret_access_key={accounts.AWS_SECRET}\n"
    (tmp_path / "credentials").write_text(profile)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_PROFILE", "work")

    ask("openai:openai.gpt-oss-120b-1:0", f"{server.address}/openai/v1", BEDROCK)

    [seen] = server.requests
    assert seen.path == "/openai/v1/chat/completions"
    assert accounts.is_signed("POST", seen.path, seen.headers, seen.body, "eu-west-1")


@pytest.mark.parametrize(("seconds", "issued"), [(3600, 1), (1, 3)])
def test_vertex_gets_a_token_that_is_renewed_when_it_ends(
    seconds, issued, server, tokens, monkeypatch, tmp_path
):
    accounts.google_account(monkeypatch, tmp_path, tokens)
    tokens.seconds = seconds

    reply = ask("anthropic:claude-sonnet-4-5@20250929", server.address, VERTEX, "abc", concurrency=1)

    seen = server.requests[-1]
    model = "publishers/anthropic/models/claude-sonnet-4-5@20250929"
    assert seen.path == f"/v1/projects/shop/locations/global/{model}:rawPredict"
    assert seen.headers["authorization"] == f"Bearer made-up-token-{issued}"
    body = json.loads(seen.body)
    assert (body["anthropic_version"], "model" in body) == ("vertex-2023-10-16", False)
    assert reply.cost_usd == pytest.approx(0.0045)


@pytest.mark.parametrize(
    ("api", "base", "path", "resource"),
    [
        ("anthropic", "/anthropic", "/anthropic/v1/messages", "https://ai.azure.com"),
        ("openai", "/openai/v1", "/openai/v1/chat/completions", "https://cognitiveservices.azure.com"),
    ],
)
def test_azure_gets_an_entra_token_for_its_scope(api, base, path, resource, server, tokens, monkeypatch):
    accounts.azure_account(monkeypatch, tokens)

    ask(f"{api}:my-deployment", server.address + base, AZURE, "abc")

    assert {(seen.path, seen.headers["authorization"]) for seen in server.requests} == {
        (path, "Bearer made-up-token-1")
    }
    assert json.loads(server.requests[0].body)["model"] == "my-deployment"
    assert tokens.requests[0]["resource"] == [resource]


@pytest.mark.parametrize(
    ("cloud", "error", "fix"),
    [
        (BEDROCK, ModelError, "aws configure"),
        (VERTEX, ModelError, "gcloud auth"),
        (AZURE, OutageError, "az login"),
    ],
)
def test_without_credentials_nothing_is_sent_and_the_fix_is_named(cloud, error, fix, server):
    with pytest.raises(error, match=fix):
        ask("anthropic:m", server.address, cloud)
    with pytest.raises(error, match=fix):
        check_model(ModelSpec("anthropic:m", server.address, cloud=cloud))
    assert server.requests == []


def test_a_login_that_cannot_be_renewed_pauses_the_run(server, tokens, monkeypatch, tmp_path):
    accounts.google_account(monkeypatch, tmp_path, tokens)
    tokens.status = 400

    with pytest.raises(OutageError, match="Sign in again"):
        ask("anthropic:m", server.address, VERTEX)


def test_an_expired_token_pauses_the_run_and_is_not_quoted(server, monkeypatch):
    accounts.aws_account(monkeypatch)
    server.refusal = (403, {"message": f"The security token {accounts.AWS_SESSION} is expired"})

    with pytest.raises(OutageError, match=r"token \[key\] is expired\). Renew your AWS credentials"):
        ask("anthropic:m", server.address, BEDROCK)


def test_a_named_key_that_is_unset_does_not_fall_back_on_the_account(server, monkeypatch):
    accounts.aws_account(monkeypatch)

    with pytest.raises(ModelError, match="GATEWAY_KEY is not set"):
        ask("anthropic:m", server.address, BEDROCK, api_key_env="GATEWAY_KEY")


@pytest.mark.parametrize(
    ("cloud", "module"),
    [(BEDROCK, "botocore"), (VERTEX, "google.auth.transport.requests"), (AZURE, "azure.identity")],
)
def test_a_missing_library_names_its_extra(cloud, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)

    with pytest.raises(ModelError, match=rf"overgraft\[{cloud.name}\]"):
        Service("anthropic", "http://127.0.0.1", cloud=cloud).signer()


@pytest.mark.parametrize(
    ("path", "is_call"),
    [
        ("/model/us.anthropic.claude-v1%3A0/invoke-with-response-stream", True),
        ("/v1/projects/p/locations/global/publishers/anthropic/models/claude@1:streamRawPredict", True),
        ("/anthropic/v1/messages?beta=true", True),
        ("/openai/v1/responses", True),
        ("/v1/projects/p/locations/global/customJobs", False),
        ("/v1/projects/p/locations/global/customJobs;/messages", False),
        ("/v1/projects/p/locations/global/customJobs?x=/messages", False),
        ("/model/%2e%2e/async/invoke", False),
    ],
)
def test_only_a_question_to_a_model_is_a_model_call(path, is_call):
    assert is_model_call("POST", f"http://127.0.0.1{path}") is is_call


def test_claude_codes_variables_choose_a_cloud_once_they_are_complete(monkeypatch):
    assert service_in_environment() is None
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    monkeypatch.setenv("AWS_REGION", "elsewhere.example/")
    with pytest.raises(ModelError, match="Set AWS_REGION"):
        service_in_environment()

    monkeypatch.setenv("AWS_REGION", "eu-west-1")

    assert service_in_environment() == Service("anthropic", cloud=BEDROCK)
