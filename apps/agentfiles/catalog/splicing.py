"""Edits the skill catalog one entry at a time, so that comments, order and quoting stay as they are."""

from collections.abc import Callable, Mapping
from typing import Any

from apps.core.errors import InputError
from apps.core.yamledit.entries import insert, remove, set_field
from apps.core.yamledit.layout import UnsafeEditError
from apps.core.yamlfile import parse_yaml

SKILLS = ("library", "skills")


class Catalog:
    """Each edit gives a new catalog, once it has read back as exactly the change that was meant."""

    def __init__(self, text: str, path: str) -> None:
        self.text, self.path = text, path
        parsed = parse_yaml(text, path)
        self._data = parsed.data
        # Many other programs have a library.yaml too.
        self.lists_skills = parsed.has(SKILLS) and isinstance(self._data["library"]["skills"], list | None)

    @property
    def entries(self) -> list[dict[str, Any]]:
        return [entry if isinstance(entry, dict) else {} for entry in self._listed()]

    def described(self, index: int, description: str) -> "Catalog":
        wanted = self._listed()
        wanted[index] = {**wanted[index], "description": description}
        path = (*SKILLS, index)
        return self._edited(lambda: set_field(self.text, path, "description", description, index=1), wanted)

    def added(self, entry: Mapping[str, str]) -> "Catalog":
        """The entry takes its alphabetical place if the names are in order, and otherwise comes last."""
        names = [str(each.get("name", "")).casefold() for each in self.entries]
        index = len(names)
        if len(names) > 1 and names == sorted(names):
            index = sum(name < entry["name"].casefold() for name in names)
        wanted = self._listed()
        wanted.insert(index, dict(entry))
        return self._edited(lambda: insert(self.text, SKILLS, [dict(entry)], index), wanted)

    def removed(self, index: int) -> "Catalog":
        wanted = self._listed()
        del wanted[index]
        return self._edited(lambda: remove(self.text, (*SKILLS, index)), wanted)

    def _listed(self) -> list[Any]:
        return list(self._data["library"]["skills"] or ())

    def _edited(self, edit: Callable[[], str], wanted: list[Any]) -> "Catalog":
        meant = {**self._data, "library": {**self._data["library"], "skills": wanted}}
        try:
            edited = Catalog(edit(), self.path)
        except (InputError, UnsafeEditError):
            edited = None
        if edited is None or edited._data != meant:
            raise InputError("its layout cannot be edited safely.", self.path)
        return edited
