"""Gives a command the user's package-index, proxy and certificate settings, and nothing else of theirs."""

import base64
import json
import netrc
import os
import re
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from apps.core.files import remove
from apps.core.home import create_data_folder
from apps.environments.commit_files import read_ini, table
from apps.sandbox import Call

PIP_KEYS = (
    *("index-url", "extra-index-url", "no-index", "find-links", "trusted-host"),
    *("cert", "client-cert", "proxy", "timeout", "default-timeout", "retries"),
)
UV_KEYS = (
    *("index", "index-url", "extra-index-url", "no-index", "find-links", "index-strategy"),
    *("native-tls", "system-certs", "allow-insecure-host"),
)
GO_VARIABLE = r"GO(PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE)"
# npm writes its keys with hyphens, and with underscores in variables. Yarn 1 shares most of them.
NPM_KEY = (
    r"(@[^:]+:)?registry|//.+|_auth(token)?|_password|username|always.auth|(https?.)?proxy|no.?proxy"
    r"|ca(\[\])?|cafile|cert|key|strict.ssl|nodedir|disturl|fetch.\w+|network.timeout"
)
YARN_KEY = (
    r"npm(Registr\w+|Scopes|Auth\w+|AlwaysAuth)|https?\w+|caFilePath|enableStrictSsl|unsafeHttpWhitelist"
)
VARIABLES = re.compile(
    r"(?i:(https?|all|no)_proxy)|SSL_(CERT_(FILE|DIR)|CLIENT_CERT)|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO"
    rf"|NODE_EXTRA_CA_CERTS|PIP_({'|'.join(PIP_KEYS).upper().replace('-', '_')})|(?i:npm_config_({NPM_KEY}))"
    r"|UV_(\w*INDEX\w*|FIND_LINKS|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|HTTP_\w+|PYTHON_INSTALL_MIRROR)"
    r"|POETRY_(HTTP_BASIC|REPOSITORIES|CERTIFICATES)_\w+|COREPACK_NPM_\w+"
    r"|YARN_(REGISTRY|NPM_(REGISTRY_SERVER|AUTH_\w+|ALWAYS_AUTH)|HTTPS?_\w+|CA_FILE_PATH)"
    rf"|{GO_VARIABLE}|CARGO_(REGISTRIES|HTTP)_\w+"
)
# uv reads none of pip's settings.
UV_FOR_PIP = {
    "PIP_INDEX_URL": "UV_INDEX_URL",
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
    "PIP_CERT": "SSL_CERT_FILE",
    "PIP_CLIENT_CERT": "SSL_CLIENT_CERT",
    "PIP_PROXY": "HTTPS_PROXY",
}
SECRET_NAME = re.compile(
    r"token|password|(?<!always)_auth\b|auth_?ident|client.cert|\bkey(?:file)?\b", re.IGNORECASE
)
SECRET_SETTING = re.compile(rf"(?:{SECRET_NAME.pattern})\w*\"?\s*[=: ]\s*\"?([^\s\"]+)", re.IGNORECASE)
URL_CREDENTIALS = re.compile(r"://([^\s/@\"]+)@")
LOCAL_PATH = re.compile(r"(?:^|(?<=[\s\"=,|])|(?<=file://))/[^\s\"',|]+", re.MULTILINE)
LOGIN_FILES = (".netrc", ".cargo/credentials.toml")
# What a person trusts. The sentence is stored, so rewording it asks again.
SETUP_LOGINS = "Give the set-up command your logins for package indexes and proxies"
SYSTEM_CERTIFICATES = Path("/etc/ssl/certs")  # every sandbox with network has its own


@contextmanager
def install_settings(call: Call, *, logins: bool = True) -> Iterator[Call]:
    """The call with those settings. Its files are in a home folder of its own, which goes afterwards."""
    parent = create_data_folder() / "environments"
    parent.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="settings-", dir=parent))
    try:
        variables, files = _settings() if logins else _without_logins(*_settings())
        secrets = _secrets(variables, files)
        local = _LocalFiles(folder / "files")
        variables = {name: local.provided_whole(value) for name, value in variables.items()}
        for name, text in files.items():
            (folder / "home" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "home" / name).touch(mode=0o600)
            (folder / "home" / name).write_text(local.provided(text), encoding="utf-8")
        yield replace(
            call,
            home=folder / "home",
            settings={**variables, **call.settings},
            mounts=[*call.mounts, *local.mounts],
            secrets=[*call.secrets, *secrets],
        )
    finally:
        remove(folder)


def has_install_logins() -> bool:
    """Whether the settings hold a password or a token, for an index or a proxy."""
    return bool(_secrets(*_settings()))


def _without_logins(
    variables: dict[str, str], files: dict[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    def anonymous(text: str) -> str:
        text = URL_CREDENTIALS.sub("://", text)
        return SECRET_SETTING.sub(lambda found: found[0].removesuffix(found[1]), text)

    kept = {name: anonymous(value) for name, value in variables.items() if not SECRET_NAME.search(name)}
    texts = {name: anonymous(text) for name, text in files.items() if name not in LOGIN_FILES}
    lines = files.get(".npmrc", "").splitlines(keepends=True)
    texts[".npmrc"] = "".join(
        anonymous(line) for line in lines if not SECRET_NAME.search(line.partition("=")[0])
    )
    return kept, texts


def _settings() -> tuple[dict[str, str], dict[str, str]]:
    """The variables, and the files by their place in a home folder."""
    files = {name: text for name, text in _configuration_files().items() if text}
    variables = _variables(has_uv_index="index" in files.get(".config/uv/uv.toml", ""))
    return variables, {**files, ".netrc": _netrc(" ".join([*variables.values(), *files.values()]))}


class _LocalFiles:
    """Brings along what the settings name: certificates as copies, and folders of packages as mounts."""

    def __init__(self, copies: Path) -> None:
        copies.mkdir()
        self._copies = copies
        self.mounts = [copies]

    def provided_whole(self, value: str) -> str:
        """A variable may be one path, with spaces in it."""
        return (
            self._provide(value) if value.startswith("/") and Path(value).exists() else self.provided(value)
        )

    def provided(self, text: str) -> str:
        return LOCAL_PATH.sub(lambda found: self._provide(found[0]), text)

    def _provide(self, name: str) -> str:
        path = Path(name)
        with suppress(OSError):
            if path.is_file():
                copy = self._copies / re.sub(r"[^\w.]", "-", name.lstrip("/"))
                return str(shutil.copyfile(path, copy))
            is_private = Path.home().is_relative_to(path) or create_data_folder().is_relative_to(path)
            is_system = path == SYSTEM_CERTIFICATES or path.is_relative_to("/usr")
            if path.is_dir() and not is_private and not is_system and path not in self.mounts:
                self.mounts.append(path)
        return name


def _variables(has_uv_index: bool) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if value and VARIABLES.fullmatch(name)}
    variables = {**_pip_variables(), **_go_variables(), **inherited}
    has_uv_index |= any(name in variables for name in ("UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX"))
    for pip_name, uv_name in UV_FOR_PIP.items():
        if pip_name in variables and not (has_uv_index and "INDEX" in pip_name):
            words = variables[pip_name].split()
            if pip_name == "PIP_FIND_LINKS":
                # Unlike pip, uv stops at a folder that is missing.
                value = ",".join(word for word in words if "://" in word or Path(word).exists())
            else:
                value = " ".join(words)
            if value:
                variables.setdefault(uv_name, value)
    return variables


def _pip_variables() -> dict[str, str]:
    """pip's files, from the weakest to the strongest, as the variables that mean the same."""
    shared = [
        Path(folder, "pip/pip.conf") for folder in os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")
    ]
    own = [Path.home() / ".pip/pip.conf", *(folder / "pip/pip.conf" for folder in _configuration_folders())]
    variables = {}
    for path in (*shared, Path("/etc/pip.conf"), *own, _named_by("PIP_CONFIG_FILE", Path(os.devnull))):
        sections = read_ini(_text(path))
        for key, value in {**sections.get("global", {}), **sections.get("install", {})}.items():
            if key.replace("_", "-") in PIP_KEYS:
                variables[f"PIP_{key.upper().replace('-', '_')}"] = " ".join(value.split())
    return variables


def _go_variables() -> dict[str, str]:
    paths = [_named_by("GOENV", folder / "go/env") for folder in _configuration_folders()]
    lines = [line.partition("=") for path in paths for line in _text(path).splitlines()]
    return {name: value for name, _, value in lines if re.fullmatch(GO_VARIABLE, name)}


def _configuration_files() -> dict[str, str]:
    """By their place in a home folder, with only the keys that say where packages come from."""
    home = Path.home()
    npmrc = _named_by("NPM_CONFIG_USERCONFIG", _named_by("npm_config_userconfig", home / ".npmrc"))
    pnpm = [folder / "pnpm/rc" for folder in _configuration_folders()]
    own_uv = _named_by("UV_CONFIG_FILE", _configuration_folders()[-1] / "uv/uv.toml")
    uv = {**_toml(Path("/etc/uv/uv.toml")), **_toml(own_uv)}
    cargo_home = _named_by("CARGO_HOME", home / ".cargo")
    cargo = _toml(cargo_home / "config") or _toml(cargo_home / "config.toml")
    cargo_tokens = _toml(cargo_home / "credentials") or _toml(cargo_home / "credentials.toml")
    return {
        ".npmrc": _npm_lines(*_global_npmrc(), *pnpm, npmrc),
        ".yarnrc": _npm_lines(home / ".yarnrc"),
        ".yarnrc.yml": _yarn_settings(home / ".yarnrc.yml"),
        ".config/uv/uv.toml": _as_toml({**_only(uv, *UV_KEYS), "pip": _only(table(uv, "pip"), *UV_KEYS)}),
        ".cargo/config.toml": _as_toml(_only(cargo, "source", "registries", "http", "net")),
        # The token for crates.io is left out: it serves only to publish.
        ".cargo/credentials.toml": _as_toml(_only(cargo_tokens, "registries")),
    }


def _global_npmrc() -> list[Path]:
    node = shutil.which("node")
    usual = Path(node).resolve().parents[1] / "etc/npmrc" if node else Path(os.devnull)
    return [Path("/etc/npmrc"), _named_by("NPM_CONFIG_GLOBALCONFIG", usual)]


def _npm_lines(*paths: Path) -> str:
    lines = [line.strip() for path in paths for line in _text(path).splitlines()]
    kept = [line for line in lines if re.match(rf"\"?({NPM_KEY})\"?\s*[= ]", line, re.IGNORECASE)]
    return _expanded("".join(f"{line}\n" for line in kept))


def _yarn_settings(path: Path) -> str:
    try:
        settings = table(yaml.safe_load(_text(path)))
    except yaml.YAMLError:
        return ""
    kept = {key: value for key, value in settings.items() if re.fullmatch(YARN_KEY, str(key))}
    return _expanded(json.dumps(kept, indent=1, default=str)) if kept else ""


def _expanded(text: str) -> str:
    """The command does not get the variables that these files refer to."""
    reference = r"\$\{(\w+)(?:\?|:?-([^}]*))?\}"
    return re.sub(reference, lambda found: os.environ.get(found[1]) or found[2] or "", text)


def _netrc(settings: str) -> str:
    """Only the logins for hosts that the other settings name."""
    try:
        logins = netrc.netrc(_named_by("NETRC", Path.home() / ".netrc")).hosts
    except (OSError, ValueError, netrc.NetrcParseError):
        return ""
    hosts = set(re.findall(r"[\w.-]+", settings)) - {"default"}
    return "".join(
        f"machine {host} login {login} password {password}\n"
        for host, (login, _, password) in logins.items()
        if host in hosts
    )


def _secrets(variables: Mapping[str, str], files: Mapping[str, str]) -> list[str]:
    found = [value for name, value in variables.items() if SECRET_NAME.search(name)]
    found += [value for text in files.values() for value in SECRET_SETTING.findall(text)]
    for login in URL_CREDENTIALS.findall(" ".join([*variables.values(), *files.values()])):
        # With the signs around it, even a short password is long enough to be masked.
        found += [f"://{login}@", login.rpartition(":")[2], unquote(login.rpartition(":")[2])]
        found.append(base64.b64encode(unquote(login).encode()).decode())
    return found


def _configuration_folders() -> list[Path]:
    return [
        Path.home() / "Library/Application Support",
        _named_by("XDG_CONFIG_HOME", Path.home() / ".config"),
    ]


def _named_by(variable: str, otherwise: Path) -> Path:
    return Path(os.environ.get(variable) or otherwise)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_text(path))
    except ValueError:
        return {}


def _only(settings: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key in keys}


def _as_toml(settings: Mapping[str, Any]) -> str:
    return "".join(f"{key} = {_toml_value(value)}\n" for key, value in settings.items() if value != {})


def _toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{json.dumps(key)} = {_toml_value(each)}" for key, each in value.items()) + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
