"""How a candidate reaches the subject. One that never did would be measured to do nothing."""

from dataclasses import dataclass

from apps.core.errors import InputError
from apps.core.text import decode, unix_newlines
from apps.corrections.proving.candidate import Candidate
from apps.corrections.proving.lessons import with_loaders
from apps.repos.objects import Blob, Changes, read_blobs
from apps.targets.pages import SelectedTarget
from apps.targets.subject import subject_file


@dataclass(frozen=True)
class Route:
    name: str
    words: str
    host: str = ""  # the file that it is added to
    folder: str = ""  # where a skill goes


def routes(selected: SelectedTarget, candidate: Candidate, destination: str) -> list[Route]:
    """The likeliest first. Only a command leaves a choice, since nothing says what it reads."""
    subject = selected.target.evaluator
    agent = subject.agent_spec
    if agent and destination not in agent.product.skill_folders:
        destination = agent.product.skill_folders[0]
    where = f"as a skill in {destination}" if candidate.skill else "in its overlay"
    placed = Route("placed", where, folder=destination)
    host = "" if agent else subject_file(selected.repository.root, selected.target)
    if not host or host == candidate.overlay:
        return [placed]
    appended = Route("appended", f"added to the end of {host}", host)
    return [appended, placed] if subject.command else [appended]


def sides(selected: SelectedTarget, candidate: Candidate, route: Route) -> tuple[Changes, Changes]:
    """The changes to HEAD without the candidate, and with it."""
    repository, host = selected.repository, route.host
    head = repository.git.commit_at("HEAD")
    if head is None:
        raise InputError("the repository has no commits yet. A run starts from a commit.", repository.root)
    if host:
        blob = read_blobs(repository.git, head, [host]).get(host)
        if blob is None or not blob.is_file:
            raise InputError("the subject reads this file, and it is not a committed file.", host)
        own = decode(blob.content, host)
        text = f"{unix_newlines(own.text).rstrip()}\n\n{unix_newlines(candidate.text).strip()}\n"
        present = Blob(own.encode(text.replace("\n", own.newline)), blob.mode)
        # A live lesson must not reach a command by way of its overlay too.
        absent = {path: each for path, each in candidate.absent.items() if path != host}
        return absent, {**absent, host: present}
    if candidate.skill:
        files = {f"{route.folder}/{candidate.title}/{name}": blob for name, blob in candidate.skill.items()}
        return dict.fromkeys(read_blobs(repository.git, head, files)), files
    lesson = with_loaders(repository, candidate)
    return lesson.absent, lesson.present
