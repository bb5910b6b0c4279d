"""Entries that name a path or a task that is gone. When in doubt, it says nothing."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from apps.agentfiles.memory.entries import Entry
from apps.agentfiles.memory.stores import Store
from apps.memory.rules.draft import Draft, is_about_repository
from apps.memory.rules.findings import Part
from apps.memory.rules.mentions import Mention, has_extension, mentions_in
from apps.memory.rules.project import Project
from apps.memory.rules.tasks import FILES, Tasks

# Made by a build or an install, so a fresh checkout lacks them whether or not git ignores them.
MADE = re.compile(
    r"(?:^|/)(?:node_modules|dist|build|out|target|coverage|\.?venv|\.git|te?mp|logs?)/|\.local\."
)
_SENTENCES = re.compile(r"[.!?;]\s+\S|\n\s*[-*+] |\n\s*```")


@dataclass(frozen=True)
class Gone:
    mention: Mention
    message: str
    successor: str = ""  # what to write in its place
    place: str = ""  # where in the repository it should be
    proven: bool = True  # by git, or by the form of the mention


def check_stale(draft: Draft, project: Project) -> None:
    judge = _Judge(project)
    suspects = []
    for store, entry in draft.entries():
        mentions = mentions_in(entry) if is_about_repository(store) else []
        if gone := [found for mention in mentions if (found := judge.gone(store, mention))]:
            suspects.append((store, entry, mentions, gone))
    places = {each.place for *_, gone in suspects for each in gone if each.place}
    excused = project.out_of_sight(places) if places else set()
    for store, entry, mentions, gone in suspects:
        if gone := [each for each in gone if each.place not in excused]:
            for each in gone:
                draft.report("stale", entry, each.message, line=each.mention.line)
            _offer_remedy(draft, store, entry, gone, alone=len(gone) == len(mentions))
            draft.hold(entry)


def _offer_remedy(draft: Draft, store: Store, entry: Entry, gone: Sequence[Gone], *, alone: bool) -> None:
    if not draft.is_free(entry):
        return
    if renamed := [each for each in gone if each.successor]:
        lines = entry.text.split("\n")
        for each in renamed:
            lead = r"(?:(?<=run )|(?<=make )|(?<=just ))" if each.mention.runner else r"(?<![\w./-])"
            pattern = rf"{lead}{re.escape(each.mention.text)}(?![\w/-]|\.\w)"
            index = each.mention.line - entry.line
            lines[index] = re.sub(pattern, each.successor.replace("\\", r"\\"), lines[index])
        if (new := "\n".join(lines)) != entry.text:
            draft.offer(Part("replace", renamed[0].message, (draft.step(entry, new),)))
    elif store.is_memory:
        # An entry that says more than this may hold something that is still true.
        says_only_this = alone and not _SENTENCES.search(entry.body)
        sure = says_only_this and all(each.proven for each in gone)
        draft.offer(Part("remove", gone[0].message, (draft.step(entry),), sure))


class _Judge:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._tasks: dict[str, Tasks] = {}

    def gone(self, store: Store, mention: Mention) -> Gone | None:
        return self._task(mention) if mention.runner else self._path(store, mention)

    def _task(self, mention: Mention) -> Gone | None:
        runner, name = mention.runner, mention.text
        if runner not in self._tasks:
            self._tasks[runner] = Tasks(self._project, runner)
        if not self._tasks[runner].lacks(name):
            return None
        message = f"{FILES[runner][0]} has no {'script' if runner == 'npm' else 'target'} `{name}`."
        successor = self._tasks[runner].successor(name)
        return Gone(mention, f"{message} It is now `{successor}`." if successor else message, successor)

    def _path(self, store: Store, mention: Mention) -> Gone | None:
        project, path = self._project, posixpath.normpath(mention.path)
        home = posixpath.dirname(store.path)
        beside = posixpath.normpath(posixpath.join(home, path))
        if store.is_outside and os.path.lexists(beside):
            return None
        if store.is_outside and mention.form == "link" and "/" not in path and not project.exists(path):
            return Gone(mention, f"`{mention.text}` is not in the memory folder.")
        bases = [posixpath.join(store.folder, path), path, *([] if store.is_outside else [beside])]
        places = [
            posixpath.normpath(place) for place in (reversed(bases) if mention.form == "link" else bases)
        ]
        places = [place for place in dict.fromkeys(places) if not place.startswith("..")]
        ending = re.sub(r"^(?:\.\./)+", "", path)
        if (
            not places
            or MADE.search(f"{path}/")
            or any(map(project.exists, places))
            or self._is_elsewhere(ending)
        ):
            return None
        former = [place for place in places if place in project.former.all] or project.former.ending_in(
            ending
        )
        if former and ("/" in mention.path or former[0] in places or not store.folder):
            return self._lost(mention, former, home if former[0] == beside != path else "")
        anchored = [place for place in places if posixpath.dirname(place) in project.present.all]
        explicit = mention.form == "link" or (mention.path.startswith("./") and has_extension(path))
        if explicit or ("/" in path and has_extension(path) and (anchored or self._is_rooted(store, path))):
            place = (anchored or places)[0]
            return Gone(mention, f"`{mention.text}` does not exist.", "", place, explicit or store.is_memory)
        return None

    def _is_elsewhere(self, path: str) -> bool:
        """Named from a folder below the root, with the repository's own name first, or as an import."""
        present = self._project.present
        stem, extension = posixpath.splitext(path)
        sources = {".js": (".ts", ".tsx"), ".mjs": (".mts",), "": (".py", ".ts", ".tsx", ".js", ".rs", ".md")}
        endings = [path, *(stem + each for each in sources.get(extension, ()))]
        first, _, rest = path.partition("/")
        return any(map(present.ending_in, endings)) or (
            first == self._project.root.name and rest in present.all
        )

    def _is_rooted(self, store: Store, path: str) -> bool:
        first = path.partition("/")[0]
        is_address = "." in first[1:]
        return not is_address and (
            store.is_memory or posixpath.join(store.folder, first) in self._project.present.all
        )

    def _lost(self, mention: Mention, former: Sequence[str], relative_to: str) -> Gone:
        loss = self._project.loss_of(former[0])
        when = f"in commit {loss.commit[:10]}" if loss.commit else "in the working tree"
        if not loss.successor or len(former) > 1:
            return Gone(mention, f"`{mention.text}` was deleted {when}.", "", loss.path)
        new = posixpath.relpath(f"/{loss.successor}", f"/{relative_to}")
        written = (
            "./" * (mention.text.startswith("./") and new[:2] != "..")
            + new
            + "/" * mention.text.endswith("/")
        )
        plain = re.fullmatch(r"[\w./+@-]+", written)  # a file's name must not carry other text into memory
        message = f"`{mention.text}` was renamed to `{loss.successor}` {when}."
        return Gone(mention, message, written if plain else "", loss.path, proven=False)
