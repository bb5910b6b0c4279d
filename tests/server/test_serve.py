import signal
import socket
import stat
from urllib.request import urlopen

import psutil
import pytest

from tests.projects import Project
from tests.serving import add_and_start, is_gone, serving, wait_until


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_however_serve_ends_no_process_is_left(ready_data_folder, ending):
    with serving() as server:
        assert urlopen(server.url + "/healthz").read() == b"ok\n"
        assert urlopen(server.url + "/static/overgraft.css").status == 200
        processes = server.descendants()

        server.process.send_signal(ending)

        wait_until(lambda: all(map(is_gone, processes)))
    assert len(processes) >= 2
    assert stat.S_IMODE((ready_data_folder / "secret-key").stat().st_mode) == 0o600


@pytest.mark.system
def test_a_run_resumes_after_its_worker_is_killed(server, page, tmp_path):
    hung = tmp_path / "spy" / "hung"
    hangs = (
        f"if 'w2' in skill and not os.path.exists({str(hung)!r}):\n"
        f"    open({str(hung)!r}, 'w').write(str(os.getpid())); import time; time.sleep(600)"
    )
    project = Project.build(tmp_path, ["add('w1')", "add('w2')"], custom=hangs)
    add_and_start(page, server.link, project)
    evaluator = psutil.Process(wait_until(lambda: project.spied("hung"))[0])

    next(each for each in server.descendants() if each.cmdline()[-1] == "worker").kill()

    page.get_by_role("link", name="Review the change").wait_for(timeout=90_000)
    assert project.statuses == ["baseline", "keep", "keep"]
    assert is_gone(evaluator)


def test_a_busy_port_is_named(overgraft):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = overgraft("serve", "--port", taken.getsockname()[1])

    assert result.returncode == 2
    assert "is in use" in result.stderr
