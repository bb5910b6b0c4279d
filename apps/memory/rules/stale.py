"""Entries that name a path or a task that is gone, and what to do with them."""

import re
from collections.abc import Sequence

from apps.agentfiles.memory.entries import Entry
from apps.agentfiles.memory.stores import Store
from apps.memory.rules.draft import Draft, is_about_repository
from apps.memory.rules.findings import Part
from apps.memory.rules.gone import Gone, Judge
from apps.memory.rules.mentions import mentions_in
from apps.memory.rules.project import Project

_SENTENCES = re.compile(r"[.!?;]\s+\S|\n\s*[-*+] |\n\s*```")


def check_stale(draft: Draft, project: Project) -> None:
    judge = Judge(project)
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
            lead = (
                r"(?:(?<=run )|(?<=make )|(?<=npm )|(?<=yarn )|(?<=bun )|(?<=just ))"
                if each.mention.runner
                else r"(?<![\w./-])"
            )
            pattern = rf"{lead}{re.escape(each.mention.text)}(?![\w/-]|\.\w)"
            index = each.mention.line - entry.line
            lines[index] = re.sub(pattern, each.successor.replace("\\", r"\\"), lines[index])
        if (new := "\n".join(lines)) != entry.text:
            draft.offer(
                Part(
                    "replace",
                    renamed[0].message,
                    (draft.step(entry, new),),
                    all(each.sure for each in renamed),
                )
            )
    elif store.is_memory:
        # An entry that says more than this may hold something that is still true.
        says_only_this = alone and not _SENTENCES.search(entry.body)
        sure = says_only_this and all(each.sure for each in gone)
        draft.offer(Part("remove", gone[0].message, (draft.step(entry),), sure))
