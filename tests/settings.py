from config.settings import *  # noqa: F403
from config.settings import DATA_FOLDER, DATABASES

# A file, not memory: heartbeats and workers use it from other threads, as they do in service.
DATABASES["default"]["TEST"] = {"NAME": str(DATA_FOLDER / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
