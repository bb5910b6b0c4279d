import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from apps.providers.embedded.store import converted_folder
from apps.providers.model import ModelError
from tests.model_server import QuietHandler, serving
from tests.providers.tiny_llama import write_llama
from tests.providers.watchers import Recorder, StoppedError

NAME, COMMIT = "org/tiny", "a" * 40


@pytest.fixture
def hub(source, monkeypatch):
    """Serves `source` as a model hub does. Weights are held back while `hub.flowing` is clear."""

    class Handler(QuietHandler):
        def do_GET(self):  # noqa: N802
            path = urlsplit(self.path).path
            file = source / path.removeprefix(f"/{NAME}/resolve/{COMMIT}/").lstrip("/")
            if path == f"/api/models/{NAME}":
                siblings = [{"rfilename": each.name} for each in source.iterdir()]
                self.respond(200, {"id": NAME, "sha": COMMIT, "siblings": siblings})
            elif file.is_file():
                self.send_file(file)
            else:
                self.respond(404, "")

        def do_HEAD(self):  # noqa: N802
            self.do_GET()

        def send_file(self, file):
            if self.command == "GET":
                server.requests.append(file.name)
                if file.suffix == ".safetensors":
                    server.flowing.wait()
            content = file.read_bytes()
            self.respond(200, content, {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": COMMIT})

    with serving(Handler) as server:
        server.flowing = threading.Event()
        server.flowing.set()
        monkeypatch.setenv("HF_ENDPOINT", server.address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.flowing.set()


def test_only_needed_files_are_fetched_once_and_only_the_conversion_stays(hub, source, models):
    (source / "model.safetensors").rename(source / "unused.safetensors")
    write_llama(source, shards=2)
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: converted_folder(NAME, Recorder()), range(2))
    assert first == second
    assert sorted(hub.requests) == sorted({file.name for file in source.iterdir()} - {"unused.safetensors"})
    assert list(models.rglob("*.safetensors")) == []

    later = Recorder()
    assert converted_folder(NAME, later) == first
    assert later.reports == []


def test_a_stopped_download_leaves_nothing_and_the_next_reports_its_bytes(hub, source, models):
    hub.flowing.clear()
    with pytest.raises(StoppedError):
        converted_folder(NAME, Recorder(lambda _: "model.safetensors" in hub.requests))
    assert [*models.glob("org*"), *models.glob(".unfinished/*")] == []

    hub.flowing.set()
    watcher = Recorder()
    converted_folder(NAME, watcher)
    size = sum((source / file).stat().st_size for file in ("model.safetensors", "tokenizer.json"))
    assert (f"Downloading {NAME}", size, size) in watcher.reports


def test_what_a_killed_process_left_is_not_taken_for_a_model(hub, models):
    leftover = models / ".unfinished" / "org--tiny" / "converted" / "model.bin"
    leftover.parent.mkdir(parents=True)
    leftover.write_bytes(b"half")
    assert (converted_folder(NAME, Recorder()) / "model.bin").read_bytes() != b"half"
    assert not leftover.exists()


def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub, source):
    write_llama(source, model_type="bert")
    with pytest.raises(ModelError, match="architecture is bert"):
        converted_folder(NAME, Recorder())
    assert hub.requests == ["config.json"]


def test_an_unknown_name_says_what_to_check(hub):
    with pytest.raises(ModelError, match=r"answered 404\. Check the name"):
        converted_folder("org/absent", Recorder())
