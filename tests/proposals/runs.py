from apps.proposals import services
from apps.proposals.edits import edits_between
from apps.repos.objects import Blob, write_commit

LINES = "".join(f"line {number}\n" for number in range(1, 21))
BETTER = LINES.replace("line 1\n", "better\n")


def propose_commit(repository, files, name="run-1"):
    """What a finished run leaves: a commit on top of HEAD that holds exactly these bytes."""
    git = repository.git
    base = git.commit_at("HEAD")
    changes = {path: None if text is None else Blob(text.encode()) for path, text in files.items()}
    tip = write_commit(git, [base], changes, message=name, time=1)
    details = {"base_commit": base, "base_branch": "main", "commit": tip, "branch": f"overgraft/{name}"}
    edits = edits_between(git, base, tip)
    return services.propose(repository, edits, source="experiments", title=name, by="tester", **details)
