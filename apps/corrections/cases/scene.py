"""The request that led to a correction, and the repository as it was then."""

import re
from contextlib import suppress
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from apps.activity.models import Message
from apps.agentfiles.committed_skills import is_skill
from apps.agentfiles.places import classify
from apps.corrections.models import Correction
from apps.repos.git import Git
from apps.repos.objects import list_paths, read_blobs
from apps.targets.schema import CONFIG_PATH, Target

FEWEST_WORDS = 3  # "yes, go" only continues a request
MOST_PINNED_BYTES = 40_000
MAIN_LINES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")  # the first that exists


@dataclass(frozen=True)
class CorrectionContext:
    request: str  # empty when the conversation's start is not stored, as in a fork
    commit: str
    edited: list[str]


def scene_of(correction: Correction) -> CorrectionContext:
    message, git = correction.message, correction.repository.git
    said = message.conversation.messages.filter(position__lte=message.position)
    requests = said.filter(kind=Message.Kind.TYPED).exclude(
        correction__state__in=(Correction.State.LOGGED, Correction.State.DOUBTFUL)
    )
    earlier = list(requests.reverse())
    request = next((each for each in earlier if len(each.text.split()) >= FEWEST_WORDS), None)
    request = request or next(iter(earlier), None)
    since = said.filter(position__gt=request.position if request else 0)
    edited = [path for paths in since.values_list("edited", flat=True) for path in paths]
    return CorrectionContext(
        request.text if request else "", _commit(git, request or message), [*dict.fromkeys(edited)]
    )


def lasting_commit(git: Git, scene: CorrectionContext) -> str:
    """The scene's commit, if every clone will have it. One on a branch goes when that is squashed or deleted.

    A case starts there, because at HEAD the request has usually been carried out already.
    """
    commit = git.commit_at(scene.commit) if scene.commit else None
    main_line = next(filter(None, map(git.commit_at, MAIN_LINES)), None)
    return commit if commit and main_line and git.is_ancestor(commit, main_line) else ""


def files_as_they_were(git: Git, scene: CorrectionContext, target: Target) -> dict[str, str]:
    """For a case that cannot start from its commit, and so gets the edited files as they were then."""
    if not scene.commit or not git.commit_at(scene.commit):
        return {}
    paths = {*scene.edited} & {*list_paths(git, scene.commit)}
    paths = {path for path in paths if path.isprintable() and not _is_reserved(path, target)}
    files, room = {}, MOST_PINNED_BYTES
    for path, blob in sorted(read_blobs(git, scene.commit, paths).items()):
        if blob.is_file and len(blob.content) <= room and b"\0" not in blob.content:
            with suppress(UnicodeDecodeError):
                files[path] = blob.content.decode()
                room -= len(blob.content)
    return files


def _is_reserved(path: str, target: Target) -> bool:
    """An old copy of what steers the agent would replace the one being measured. Cases hold answers."""
    named = path in (target.evaluator.instructions, target.cases, CONFIG_PATH)
    steers = classify(path) or is_skill(path) or GitIgnoreSpec.from_lines(target.editable).match_file(path)
    return bool(named or steers or path.startswith("."))


def _commit(git: Git, request: Message) -> str:
    """The one that the transcript records, or else its branch's latest at the time."""
    conversation = request.conversation
    if re.fullmatch(r"[0-9a-f]{7,64}", conversation.commit):
        return conversation.commit
    branch = conversation.branch if conversation.branch.isprintable() else ""
    tip = (branch and git.commit_at(f"refs/heads/{branch}")) or git.commit_at("HEAD")
    before = f"--before={request.at.isoformat(timespec='seconds')}"
    return git.text("rev-list", "-1", "--first-parent", before, tip) if tip else ""
