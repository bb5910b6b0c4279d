"""The edit surface, enforced on what a proposer changed and not on what it was told."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from apps.agentfiles.frontmatter import split_frontmatter
from apps.core.errors import InputError
from apps.core.text import decode
from apps.core.yamlfile import parse_yaml
from apps.experiments.rules.markers import fixed_text
from apps.experiments.rules.protected import is_guard
from apps.repos.objects import Blob, Changes

TOP_LEVEL_KEY = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:""", re.MULTILINE)
PERMISSION_KEYS = ("hooks", "tools", "allowed-tools", "disallowedTools", "disallowed-tools", "permissionMode")
NEW_SKILL_KEYS = ("name", "description")


@dataclass(frozen=True)
class Surface:
    editable: Sequence[str]
    fixed: Sequence[str] = ()
    frontmatter_keys: Collection[str] = ()
    always_fixed: Mapping[str, str] = field(default_factory=dict)  # path: what it is
    harness: Sequence[str] = ()  # patterns, fixed unless `editable` names the file

    def refusal(self, path: str) -> str | None:
        """Why the file may not change at all, completing "PATH ...", or None when it may."""
        editable, fixed, harness = self._patterns
        if path in self.always_fixed:
            return f"is {self.always_fixed[path]}, which is always fixed"
        if not editable.match_file(path):
            return "is outside `editable`"
        if fixed.match_file(path):
            return "is listed in `fixed`"
        if self._names(path):
            return None
        if is_guard(path):
            return "holds hooks or permissions, and `editable` does not name it exactly"
        if harness.match_file(path):
            return "belongs to the evaluator, and `editable` does not name it exactly"
        return None

    def files_among(self, paths: Collection[str]) -> list[str]:
        return sorted(path for path in paths if self.refusal(path) is None)

    def concerns(self, path: str) -> bool:
        """Whether the file is editable, or part of what measures."""
        return self.refusal(path) is None or path in self.always_fixed or self._patterns[2].match_file(path)

    def violation(self, files: Mapping[str, Blob], changes: Changes) -> str | None:
        """`files` are the parent's editable files."""
        for path, after in changes.items():
            if cause := self.refusal(path) or self._content_fault(path, files.get(path), after):
                return f"{path} {cause}."
        return None

    @cached_property
    def _patterns(self) -> list[GitIgnoreSpec]:
        return [GitIgnoreSpec.from_lines(lines) for lines in (self.editable, self.fixed, self.harness)]

    def _names(self, path: str) -> bool:
        return path in self.editable or f"/{path}" in self.editable

    def _content_fault(self, path: str, before: Blob | None, after: Blob | None) -> str | None:
        if after and not after.is_file:
            return "is a link or a special file, which a proposer may not create"
        old, new = _text(before), _text(after)
        if any(fixed_text(old)) and fixed_text(old) != fixed_text(new):
            return "changes text that its boundary markers fix"
        if any(fixed_text(new)) and not any(fixed_text(old)):
            return "adds boundary markers"
        if PurePosixPath(path).name.lower() == "skill.md":
            free = [*self.frontmatter_keys, *(NEW_SKILL_KEYS if before is None else ())]
            return _frontmatter_fault(old, new, free)
        if path.endswith(".md") and not self._names(path) and _permissions(old) != _permissions(new):
            return "changes hooks or permissions in its frontmatter, and `editable` does not name it exactly"
        return None


def _text(blob: Blob | None) -> str:
    try:
        return decode(blob.content, "").text if blob else ""
    except InputError:
        return blob.content.decode("latin-1") if blob else ""


def _frontmatter_fault(old: str, new: str, free: Collection[str]) -> str | None:
    before, after = split_frontmatter(old), split_frontmatter(new)
    if (before.opening, before.yaml) == (after.opening, after.yaml):
        return None
    if not free or (before.opening and not after.opening):
        return "changes its frontmatter, which is fixed unless `edit_frontmatter` lists the key"
    old_keys, new_keys = _blocks(before.yaml), _blocks(after.yaml)
    changed = [key for key in {**old_keys, **new_keys} if old_keys.get(key) != new_keys.get(key)]
    if forbidden := [key or "a comment" for key in changed if key not in free]:
        return f"changes {forbidden[0]} in its frontmatter, which `edit_frontmatter` does not list"
    try:
        parsed = parse_yaml(after.yaml, "").data
    except InputError as error:
        return f"breaks its frontmatter: {error.cause.rstrip('.')}"
    # YAML has more ways to write a key than `_blocks` knows.
    if not isinstance(parsed, dict) or not {*map(str, parsed)} <= {*new_keys, *free}:
        return "adds a frontmatter key that `edit_frontmatter` does not list"
    return None


def _blocks(yaml: str) -> dict[str, str]:
    """Each top-level key with its text. Whatever precedes the first is under ""."""
    starts = [(0, ""), *((found.start(), found[1]) for found in TOP_LEVEL_KEY.finditer(yaml))]
    blocks: dict[str, str] = {}
    for (start, key), end in zip(starts, [*(start for start, _ in starts[1:]), len(yaml)], strict=True):
        blocks[key] = blocks.get(key, "") + yaml[start:end]
    return blocks


def _permissions(text: str) -> list[str | None]:
    blocks = _blocks(split_frontmatter(text).yaml)
    return [blocks.get(key) for key in PERMISSION_KEYS]
