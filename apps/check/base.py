"""Finds the commit that a branch is judged against, in a clone as CI leaves it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from apps.core.errors import InputError
from apps.repos.git import Git

# The branch that a pull request aims at, on GitHub, GitLab, Bitbucket and Jenkins.
TARGET_VARIABLES = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "CHANGE_TARGET",
)
USUAL_BRANCHES = ("main", "master", "trunk")
FETCH_ADVICE = "Fetch the base with its history: on GitHub Actions, `fetch-depth: 0`."


@dataclass(frozen=True)
class Base:
    name: str
    commit: str
    is_merge_base: bool = True
    is_checked_out: bool = False  # there is no branch, so whatever is wrong is the base's own to answer for


def find_base(git: Git, wanted: str | None, variables: Mapping[str, str]) -> Base | None:
    head = git.commit_at("HEAD")
    if wanted:
        base = _first_of(git, (wanted, f"origin/{wanted}"))
        if base is None:
            raise InputError(f"There is no branch, tag or commit called {wanted!r}. {FETCH_ADVICE}")
        return base
    if head is None:
        return None
    if target := pull_request_target(variables):
        return _first_of(git, (f"origin/{target}", target)) or _merged_into(git, target, head, variables)
    base = _first_of(git, tuple(_default_branches(git)))
    if base is None:
        return None
    is_base_itself = git.branch() in (None, base.name.removeprefix("origin/")) and base.commit == head
    return Base(base.name, base.commit, base.is_merge_base, is_base_itself)


def pull_request_target(variables: Mapping[str, str]) -> str | None:
    return next(filter(None, map(variables.get, TARGET_VARIABLES)), None)


def _first_of(git: Git, names: tuple[str, ...]) -> Base | None:
    for name in names:
        if name.isprintable() and (tip := git.commit_at(name)):
            fork = git.fork_point(tip, "HEAD")
            return Base(name, fork or tip, is_merge_base=bool(fork))
    return None


def _merged_into(git: Git, target: str, head: str, variables: Mapping[str, str]) -> Base | None:
    """GitHub checks out a trial merge and no branches. Its first parent is the base."""
    is_trial_merge = re.fullmatch(r"refs/pull/\d+/merge", variables.get("GITHUB_REF", ""))
    if is_trial_merge and variables.get("GITHUB_SHA") == head and (parent := git.commit_at("HEAD^1")):
        return Base(target, parent)
    return None


def _default_branches(git: Git) -> Iterator[str]:
    default = git.ask("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
    # A clone of a checkout, or of one branch, may call the working branch itself the default.
    branch = git.branch()
    if default and (
        default != f"origin/{branch}" if branch else git.commit_at(default) != git.commit_at("HEAD")
    ):
        yield default
    for name in USUAL_BRANCHES:
        yield from (f"origin/{name}", name)
