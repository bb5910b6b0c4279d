from config.settings import *  # noqa: F403
from config.settings import DATA_FOLDER, DATABASES

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, not memory: heartbeats and workers use it from other threads, as they do in service.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_FOLDER / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # no waiting for the disk
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
