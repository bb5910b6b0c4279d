"""Looks for a text wherever it could have been copied: in plain files, and in git's objects."""

import subprocess


def holders(text, *folders):
    found = []
    for path in (path for folder in folders for path in folder.rglob("*")):
        if path.is_file() and text.encode() in path.read_bytes():
            found.append(path)
        elif path.name == "objects" and (path.parent / "HEAD").exists():
            command = ["git", "--git-dir", path.parent, "cat-file", "--batch-all-objects", "--batch"]
            if text.encode() in subprocess.check_output(command):
                found.append(path)
    return found


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
