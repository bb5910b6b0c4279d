"""The relay and the proxy, between a real client and real servers on loopback."""

import datetime
import gzip
import http.client
import ipaddress
import random
import socket
import ssl
import threading
from contextlib import closing, contextmanager

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from apps.core.errors import InputError
from apps.sandbox import Relay, Upstream, gateway, mask, with_key
from apps.sandbox.hosts import address_of, allows
from apps.sandbox.masking import masked_stream
from tests.sandbox.servers import say, serving

KEY = "dummy-key/that+stays-outside-0123456789"


@pytest.fixture(autouse=True)
def no_proxy_of_this_machine(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


class Client:
    def __init__(self, relay, served):
        self.relay, self.gateway = relay, served
        self.connection = http.client.HTTPConnection("127.0.0.1", relay.port, timeout=30)

    def start(self, target, body=None, headers=None):
        headers = {"Authorization": f"Bearer {self.relay.token}"} if headers is None else headers
        self.connection.request("GET" if body is None else "POST", target, body, headers)
        return self.connection.getresponse()

    def ask(self, *arguments, **options):
        reply = self.start(*arguments, **options)
        return reply.status, reply.read().decode()


@contextmanager
def relayed(url, sign=None, hosts=()):
    with (
        Relay(Upstream(url, sign or with_key(KEY))) as relay,
        closing(gateway.Gateway(relay, hosts)) as served,
    ):
        relay.socket.listen()
        served.serve(relay.socket.dup())
        client = Client(relay, served)
        with closing(client.connection):
            yield client


@pytest.mark.parametrize("header", ["x-api-key", "api-key", "x-goog-api-key"])
def test_the_key_takes_the_place_of_the_token(header):
    with serving() as model, relayed(model.url) as client:
        token = client.relay.token
        headers = {header: token, "Authorization": "Bearer another", "X-Copy": token, "X-Beta": "kept"}
        assert client.ask("/messages", b"{}", headers) == (200, "hello")

    [seen] = model.seen
    assert (seen.headers[header], seen.headers["X-Beta"], seen.body) == (KEY, "kept", b"{}")
    assert "Authorization" not in seen.headers
    assert token not in str(seen.headers)


def test_the_signer_sees_the_request_as_it_is_sent_and_the_trusted_query_wins():
    signed = []

    def sign(request):
        signed.append(request)
        return {"Authorization": f"Signed {len(signed)}"}

    with serving() as model, relayed(f"{model.url}/deployments/a b/?api-version=1", sign) as client:
        assert client.relay.url.endswith("/deployments/a%20b")
        target = f"/deployments/a%20b/arn%3Aa%2Fb?beta=true&api-version=2&key={client.relay.token}"
        for _ in range(2):
            client.ask(target, iter([b"in ", b"chunks"]), {"Host": "other.invalid", "X-Forwarded-Host": "b"})

    path = "/deployments/a%20b/arn%3Aa%2Fb?api-version=1&beta=true"
    assert (signed[0].method, signed[0].url, signed[0].body) == ("POST", model.url + path, b"in chunks")
    assert [(each.path, each.body, each.headers["Authorization"]) for each in model.seen] == [
        (path, b"in chunks", "Signed 1"),
        (path, b"in chunks", "Signed 2"),
    ]
    assert model.seen[0].headers["Host"] == f"127.0.0.1:{model.port}"
    assert "X-Forwarded-Host" not in model.seen[0].headers


def test_only_this_calls_token_is_accepted():
    with serving() as model, relayed(model.url) as client, relayed(model.url) as other:
        for headers in ({}, {"x-api-key": other.relay.token}, {"x-api-key": KEY}):
            assert client.ask("/messages", b"x" * 3_000_000, headers)[0] == 401
    assert model.seen == []


def test_no_path_leads_out_of_the_prefix():
    paths = ["/", "/v1x", "/admin", "/v1/../admin", "/v1/%2e%2E/admin", "/v1/..%2fadmin", "/v1/%252e%252e/x"]
    paths += ["/v1/..;/admin", "/v1/..\\admin", "/v1/%2525252e%2525252e/x", "/v1/..%00/x", "/v1/..#"]
    with serving() as model, serving() as other, relayed(f"{model.url}/v1") as client:
        paths += [f"{other.url}/v1/x", f"//127.0.0.1:{other.port}/v1/x"]
        assert {path: client.ask(path)[0] for path in paths} == dict.fromkeys(paths, 403)
        assert client.ask(f"{client.relay.url}@127.0.0.1:{other.port}/")[0] == 403
        assert client.ask(f"http://127.0.0.1:{client.relay.port}@127.0.0.1:{other.port}/v1")[0] == 403
    assert model.seen == other.seen == []


def test_a_redirect_is_neither_followed_nor_passed_on():
    with (
        serving() as other,
        serving(lambda handler: say(handler, status=307, Location=other.url)) as model,
        relayed(model.url) as client,
    ):
        reply = client.start("/messages")
        assert (reply.status, reply.headers["Location"]) == (400, None)
        assert f"redirects to {other.url}" in reply.read().decode()
    assert other.seen == []


@pytest.mark.parametrize("status", [200, 401])
def test_an_echoed_key_is_masked_even_in_a_compressed_reply(status):
    def echo(handler):
        said = handler.headers["Authorization"]
        body = gzip.compress((said + " " + said.replace("/", "\\/")).encode())
        say(handler, body, status, **{"Content-Encoding": "gzip", "X-Echo": said})

    with serving(echo) as model, relayed(model.url) as client:
        reply = client.start("/messages")
        assert (reply.status, reply.read()) == (status, b"Bearer [masked] Bearer [masked]")
        assert reply.headers["X-Echo"] == "Bearer [masked]"


def test_an_answer_may_hold_the_words_of_a_stand_in_key():
    with (
        serving(lambda handler: say(handler, b"Do anything.")) as model,
        relayed(model.url, with_key("anything")) as client,
    ):
        assert client.ask("/messages") == (200, "Do anything.")


def test_a_key_that_cannot_be_sent_is_not_quoted():
    with serving() as model, relayed(model.url, with_key("first-half\nsecond-half")) as client:
        status, text = client.ask("/messages")
    assert (status, "half" in text) == (400, False)


def test_masking_does_not_depend_on_where_a_stream_is_cut():
    chance, secrets = random.Random(1), ["abababcab", "ccabccabcc"]
    for _ in range(500):
        text = "é".join(chance.choices([*secrets, "ab", "abababca", "cc"], k=8)).encode()
        cuts = sorted(chance.sample(range(len(text)), 6))
        chunks = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert b"".join(masked_stream(chunks, secrets)).decode() == mask(text.decode(), secrets)


def test_a_stream_arrives_as_it_is_sent_and_the_end_of_the_call_hangs_up_on_it():
    hung_up = threading.Event()

    def stream(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\ndata: first\n\n")
        handler.rfile.read()
        hung_up.set()

    with serving(stream) as model:
        with relayed(model.url) as client:
            reply = client.start("/messages")
            assert reply.read(13) == b"data: first\n\n"
            assert not hung_up.is_set()
        assert hung_up.wait(30)


def test_a_reply_that_breaks_off_does_not_look_whole():
    def break_off(handler):
        say(handler, b"half", **{"Content-Length": 100, "Connection": "close"})

    with serving(break_off) as model, relayed(model.url) as client, pytest.raises(http.client.IncompleteRead):
        client.ask("/messages")


def test_refusals_name_their_cause(monkeypatch):
    monkeypatch.setattr(gateway, "LARGEST_BODY", 10)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with relayed(f"{url}?code=private") as client:
            status, text = client.ask("/")
            assert (status, f"cannot reach {url}: " in text, "private" in text) == (502, True, False)
            assert client.ask("/", b"x" * 11)[0] == client.ask("/", iter([b"x" * 6] * 2))[0] == 413
            assert client.ask("/", headers={"api-key": client.relay.token, "Upgrade": "websocket"})[0] == 426
    with pytest.raises(InputError, match="http or https"):
        Relay(Upstream("file:///etc", with_key(KEY)))


@pytest.fixture
def certified(tmp_path):
    """A server's TLS settings, and the file that makes a client trust them."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    names = [x509.DNSName("model.invalid"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(x509.SubjectAlternativeName(names), False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (tmp_path / "public").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "key").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "public", tmp_path / "key")
    return context, str(tmp_path / "public")


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_an_https_endpoint_needs_a_certificate_that_the_user_trusts(certified, variable, monkeypatch):
    with serving(tls=certified[0]) as model:
        with relayed(model.url) as client:
            status, text = client.ask("/")
            assert (status, "Set SSL_CERT_FILE" in text, model.seen) == (502, True, [])
        monkeypatch.setenv(variable, certified[1])
        with relayed(model.url) as client:
            assert client.ask("/") == (200, "hello")


def test_the_relay_and_the_proxy_go_through_the_users_own_proxy(certified, monkeypatch):
    def connect(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        handler.close_connection = True
        gateway._splice(
            handler.connection, handler.rfile.read1, socket.create_connection(("127.0.0.1", port))
        )

    with serving(tls=certified[0]) as model, serving(connect) as proxy:
        port = model.port
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@127.0.0.1:{proxy.port}")
        monkeypatch.setenv("SSL_CERT_FILE", certified[1])
        with relayed("https://model.invalid", hosts=["*.invalid"]) as client:
            assert client.ask("/relayed") == (200, "hello")
            with closing(http.client.HTTPSConnection("127.0.0.1", client.relay.port)) as tunnelled:
                tunnelled.set_tunnel("model.invalid")
                tunnelled.request("GET", "/tunnelled")
                assert tunnelled.getresponse().read() == b"hello"

    seen = [(each.path, each.headers["Proxy-Authorization"]) for each in proxy.seen]
    assert seen == [("model.invalid:443", "Basic bWU6cEBzcw==")] * 2
    assert [(each.path, each.headers["Authorization"]) for each in model.seen] == [
        ("/relayed", f"Bearer {KEY}"),
        ("/tunnelled", None),
    ]


@pytest.fixture
def names_lead_here(monkeypatch):
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **named: real("127.0.0.1", *rest, **named))


@pytest.mark.usefixtures("names_lead_here")
def test_no_proxy_is_honoured(monkeypatch):
    with serving() as model, serving() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "other.invalid,.inside.invalid")
        for host in ("model.inside.invalid", "model.invalid", "localhost"):
            with relayed(f"http://{host}:{model.port}") as client:
                client.ask("/")
    assert (len(model.seen), [each.path for each in proxy.seen]) == (
        2,
        [f"http://model.invalid:{model.port}/"],
    )


@pytest.mark.usefixtures("names_lead_here")
def test_a_listed_name_cannot_be_pointed_at_this_machine():
    with serving() as local, relayed(local.url, hosts=[f"*.invalid:{local.port}"]) as client:
        assert client.ask(f"http://a.invalid:{local.port}/")[0] == 403
        client.connection.set_tunnel("b.invalid", local.port)
        with pytest.raises(OSError, match="403"):
            client.connection.connect()
    assert (local.seen, list(client.gateway.refused)) == ([], [f"{x}.invalid:{local.port}" for x in "ab"])


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        ("a.test", "http://a.test https://A.TEST.", "https://a.test:22 https://b.a.test https://ba.test"),
        (
            "*.a.test",
            "https://b.a.test http://c.b.a.test",
            "https://a.test https://ba.test http://b.a.test.x",
        ),
        ("a.test:8080", "https://a.test:8080", "https://a.test http://a.test:8080@b.test"),
        ("a.test:99999", "", "https://a.test"),
    ],
)
def test_an_entry_allows_only_its_own_hosts_and_ports(entry, allowed, refused):
    urls = f"{allowed} {refused}".split()
    assert [url for url in urls if allows([entry], address_of(url))] == allowed.split()
