"""What the user has on PATH also works under bubblewrap, and the logins beside it stay outside."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.needs import missing
from tests.sandbox.test_sandboxes import runner_for

SECRET = "dummy-registry-login"
PROJECTS = {
    "git": ({"a": ""}, "git init -q && git add a && git -c user.name=a -c user.email=a@a commit -m 42", "42"),
    "npm": ({"package.json": '{"scripts": {"test": "node -p 6*7"}}'}, "npm test", "42"),
    "go": (
        {"go.mod": "module a\n", "a.go": "package a\nfunc Answer() int { return 6 * 7 }\n"},
        "go build . && go list fmt",  # a whole program would first compile Go's runtime
        "fmt",
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n',
            "src/main.rs": 'fn main() { println!("{}", 6 * 7) }',
        },
        "cargo run --quiet",
        "42",
    ),
    "javac": (
        {
            "A.java": "class A { public static void main(String[] a) throws Exception {"
            "javax.net.ssl.SSLContext.getDefault(); System.out.println(6 * 7); } }"
        },
        "javac A.java && java A",
        "42",
    ),
    "mvn": (
        {
            "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId>"
            "<artifactId>a</artifactId><version>1</version></project>"
        },
        "mvn --offline --batch-mode validate && ! cat /etc/maven/settings.xml",
        "BUILD SUCCESS",
    ),
}


@pytest.fixture
def shell(tmp_path, monkeypatch):
    run = runner_for("bubblewrap", tmp_path, monkeypatch)
    private = [tmp_path / "home"]
    return lambda script, **options: run(script, 300, command=["sh", "-c"], private=private, **options)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


def lead_path(monkeypatch, *folders):
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


@pytest.mark.system
@pytest.mark.parametrize("program", PROJECTS)
def test_a_real_toolchain_builds_a_project(program, shell, tmp_path):
    if not shutil.which(program):
        missing(f"{program} is not installed")
    files, script, expected = PROJECTS[program]
    write(tmp_path / "tree", files)

    outcome = shell(script)

    assert (outcome.status, expected in outcome.stdout) == (0, True), outcome.log


def test_toolchains_in_the_home_folder_come_without_what_lies_beside_them(shell, tmp_path, monkeypatch):
    home, node = tmp_path / "home", ".nvm/versions/node/v22"
    maven = ".sdkman/candidates/maven"
    reads = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/{}"'.format
    write(
        home,
        {
            ".cargo/bin/rustup": '#!/bin/sh\ncat "$RUSTUP_HOME/toolchains/stable/name"',
            ".rustup/toolchains/stable/name": "rust\n",
            f"{node}/lib/node_modules/npm/bin/cli": reads("../name"),
            f"{node}/lib/node_modules/npm/name": "npm\n",
            f"{node}/bin/node": "#!/bin/sh\necho node",
            "sdk/go/bin/go": reads("../pkg/tool/name"),
            "sdk/go/pkg/tool/name": "go\n",
            f"{maven}/3.9/bin/mvn": reads("m2.conf"),
            f"{maven}/3.9/bin/m2.conf": "maven\n",
            ".local/bin/uv": "#!/bin/sh\necho uv",
        },
    )
    logins = [".cargo/credentials.toml", ".npmrc", ".local/bin/deploy", ".local/share/uv/credentials/a"]
    write(home, dict.fromkeys([*logins, f"{maven}/3.9/conf/settings.xml", ".m2/settings.xml"], SECRET))
    (home / ".cargo/bin/cargo").symlink_to("rustup")
    (home / node / "bin/npm").symlink_to("../lib/node_modules/npm/bin/cli")
    (home / ".local/bin/go").symlink_to(home / "sdk/go/bin/go")
    (home / maven / "current").symlink_to("3.9")
    lead_path(monkeypatch, *(home / name / "bin" for name in (".cargo", node, ".local", f"{maven}/current")))
    monkeypatch.delenv("RUSTUP_HOME", raising=False)

    outcome = shell(f"cargo; npm; node; go; mvn; uv; grep -rl {SECRET} {home}")

    assert outcome.log.split() == ["rust", "npm", "node", "go", "maven", "uv"]


def test_a_virtual_environments_index_password_is_only_there_for_installing(shell, tmp_path, monkeypatch):
    venv = tmp_path / "home/venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (venv / "pip.conf").write_text(SECRET)
    lead_path(monkeypatch, venv / "bin")
    script = f"python3 -c 'import sys; print(sys.prefix)'; cat {venv}/pip.conf"

    assert shell(script).log.split() == [str(venv)]
    assert shell(script, network=True).log.split() == [str(venv), SECRET]


def test_the_users_certificates_come_along_with_the_network(shell, tmp_path, monkeypatch):
    write(tmp_path, {"home/company.pem": "certificate"})
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "home/company.pem"))

    assert shell('cat "$SSL_CERT_FILE"', hosts=["example.invalid"]).log == "certificate"
    assert shell('echo "$SSL_CERT_FILE"').log == ""
