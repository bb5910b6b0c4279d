"""Reads settings from variables, and names the one that is wrong."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import dj_database_url

from apps.core.errors import InputError

SHORTEST_KEY = 32
LOG_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR")


def secret(name: str) -> str:
    """From NAME, or from the file that NAME_FILE names, as container images take them."""
    if not (path := os.environ.get(f"{name}_FILE")):
        return os.environ.get(name, "")
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise InputError(f"{name}_FILE cannot be read ({error.strerror}).", path) from None


def configured_secret_key() -> str:
    key = secret("OVERGRAFT_SECRET_KEY")
    if key and len(key) < SHORTEST_KEY:
        raise InputError(f"OVERGRAFT_SECRET_KEY needs at least {SHORTEST_KEY} characters.")
    return key


def days(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not (text.isascii() and text.isdigit() and len(text) <= 5):
        raise InputError(f"{name} must be a number of days up to 99999, or 0 for no limit, not {text!r}.")
    return int(text)


def log_level() -> str:
    level = os.environ.get("OVERGRAFT_LOG_LEVEL", "").strip().upper() or "INFO"
    if level not in LOG_LEVELS:
        raise InputError(f"OVERGRAFT_LOG_LEVEL must be one of {', '.join(LOG_LEVELS)}, not {level!r}.")
    return level


def database(data_folder: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL", "").strip()
    if url.startswith(("postgres://", "postgresql://")):
        return _postgres(url)
    if url and not url.startswith("sqlite:///"):
        raise InputError("DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE.")
    return {
        "ENGINE": "django.db.backends.sqlite3",
        # Never relative to the working folder, which differs between `serve` and its children.
        "NAME": str(data_folder / (dj_database_url.parse(url)["NAME"] if url else "overgraft.sqlite3")),
        "OPTIONS": {
            # A deferred transaction that later writes fails at once when another writer got in first.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-32000",
        },
    }


def redis_url() -> str:
    url = os.environ.get("REDIS_URL", "").strip()
    if not url:
        return ""
    if not url.startswith(("redis://", "rediss://", "redis+socket://")):
        raise InputError("REDIS_URL must look like redis://:PASSWORD@HOST:6379/0.")
    _require("redis", extra="redis", variable="REDIS_URL")
    if not (password := secret("REDIS_PASSWORD")):
        return url
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=f"{parts.username or ''}:{quote(password, safe='')}@{host}").geturl()


def _postgres(url: str) -> dict[str, Any]:
    _require("psycopg", extra="postgres", variable="DATABASE_URL")
    try:
        # Each request checks its kept connection first, so a restart of PostgreSQL fails none afterwards.
        found: dict[str, Any] = dict(dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True))
    except ValueError:
        raise InputError("DATABASE_URL cannot be read. Percent-encode signs in its password.") from None
    if not found["NAME"]:
        raise InputError("DATABASE_URL names no database. End it with /DATABASE.")
    found["PASSWORD"] = secret("DATABASE_PASSWORD") or found["PASSWORD"]
    found["OPTIONS"] = {"connect_timeout": 10, "application_name": "overgraft", **found.get("OPTIONS", {})}
    return found


def _require(module: str, *, extra: str, variable: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"{variable} needs the `{extra}` extra. Install Overgraft as overgraft[{extra}].")
