"""What memory holds and how old it is, and how much each skill is used."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.utils import timezone

from apps.activity.history import history_of
from apps.activity.usage import skill_names
from apps.agentfiles.inventory import find_skills
from apps.agentfiles.memory.stores import Store
from apps.memory.curation import stores_of
from apps.repos.ages import Ages
from apps.repos.models import Repository

AGE_BANDS = {"under 7 days": 7, "7 to 29 days": 30, "30 to 59 days": 60, "60 days or more": math.inf}


@dataclass(frozen=True)
class MemoryInventory:
    stores: list[Store]  # of memory, without rules and instructions
    ages: dict[str, int]
    skill_uses: dict[str, int | None]  # in 30 days, by path. None where activity was not observed


def census_of(repository: Repository) -> MemoryInventory:
    stores = [store for store in stores_of(repository) if store.is_memory]
    seen, now = history_of(repository), timezone.now()
    uses = {
        skill.path: seen.invocations(skill_names(skill), skill.agents, now)
        for skill in find_skills(repository.root)
        if skill.agents
    }
    return MemoryInventory(stores, age_distribution(repository, stores), uses)


def age_distribution(repository: Repository, stores: Iterable[Store]) -> dict[str, int]:
    """How many entries of memory each band has, by when they last changed."""
    ages, now = Ages(repository.git), timezone.now()
    entries = (entry for store in stores if store.is_memory for entry in store.entries)
    days = ((now - ages.written(entry.path, entry.text)).days for entry in entries)
    counts = Counter(next(band for band, below in AGE_BANDS.items() if age < below) for age in days)
    return {band: counts[band] for band in AGE_BANDS}
