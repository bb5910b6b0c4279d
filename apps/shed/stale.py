"""Entries of the editable files that say nothing but the name of something that is gone."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from apps.agentfiles.markdown import is_prose
from apps.agentfiles.memory.stores import Store
from apps.agentfiles.places import classify
from apps.experiments.proposers.passages import PROHIBITION
from apps.experiments.rules.exercise import Ground
from apps.memory.rules.project import Project
from apps.memory.rules.stale import stale_entries
from apps.repos.objects import Blob
from apps.shed.rules.components import readable
from apps.shed.rules.flags import Flag


def stale_flags(root: Path, files: Mapping[str, Blob]) -> Iterator[Flag]:
    stores = []
    for path, blob in files.items():
        if is_prose(path) and (saved := readable(blob)):
            classification = classify(path)
            stores.append(
                Store("instructions", path, saved, folder=classification.folder if classification else "")
            )
    entries = ((store, entry) for store in stores for entry in store.entries)
    for stale in stale_entries(entries, Project(root)):
        entry = stale.entry
        # A prohibition may be the very reason why its file is absent.
        if stale.is_worthless and not PROHIBITION.search(entry.text):
            yield Flag(
                "stale", entry.path, stale.gone[0].message, entry.text, entry.line, ground=Ground.STALE
            )
