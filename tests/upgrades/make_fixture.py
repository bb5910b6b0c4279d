"""Keeps a populated data folder of a release: python -m tests.upgrades.make_fixture GIT_REF

The release's own code fills the folder. Today's `overgraft backup`, which never migrates, packs it.
"""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
PLACE = Path("/tmp/overgraft-fixture")  # the data records it, so it says nothing of this machine


def main(ref):
    code, data = PLACE / "code", PLACE / "data"
    PLACE.mkdir(mode=0o700)
    try:
        subprocess.run(["git", "clone", "--quiet", HERE.parents[1], code], check=True)
        subprocess.run(["git", "checkout", "--quiet", "--detach", ref], cwd=code, check=True)
        commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], cwd=code, text=True)
        version = tomllib.loads((code / "pyproject.toml").read_text())["project"]["version"]
        name = f"{version}-{commit.strip()}"
        (PLACE / ".gitconfig").write_text("[user]\nname = operator\nemail = operator@example.com\n")
        variables = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": PLACE, "LOGNAME": "operator"}
        variables["OVERGRAFT_HOME"] = data
        populate = [sys.executable, "-P", HERE / "populate.py", data]
        subprocess.run(populate, cwd=code, env={**variables, "PYTHONPATH": code}, check=True)
        # With a key in the environment, none is generated to be packed.
        backup = [sys.executable, "-m", "overgraft", "backup", HERE / "fixtures" / f"{name}.tar.gz"]
        subprocess.run(backup, env={**variables, "OVERGRAFT_SECRET_KEY": "unused" * 8}, check=True)
        shutil.copy(data / "counts.json", HERE / "fixtures" / f"{name}.json")
    finally:
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
