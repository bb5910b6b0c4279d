"""Starts the measurement of a change that a person, or another feature, already has."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace

from apps.cases.case import Case
from apps.core.errors import InputError
from apps.core.text import one_line, shorten
from apps.experiments import base_side, kept_edits, services, sides, snapshots
from apps.experiments.kinds import RunKind
from apps.experiments.models import Run
from apps.experiments.preflight import Preflight
from apps.repos.git import Git
from apps.repos.models import Repository
from apps.repos.objects import Changes, list_paths, write_commit
from apps.targets.loading import Config
from apps.targets.schema import Target
from apps.trials.tasks.checking import unseen_changes


def start(
    repository: Repository,
    config: Config,
    name: str,
    *,
    by: str,
    base: str | None = "HEAD",
    other: str | None = None,
    base_changes: Changes | None = None,
    other_changes: Changes | None = None,
    title: str = "",
    cases: Sequence[Case] | None = None,
    is_own: Callable[[Case], bool] | None = None,
    lend: base_side.Lend = "nothing",
    spent_usd: float = 0,
    propose: bool = False,
    seed: int | None = None,
    grant_trust: bool = False,
    inline: bool = False,
) -> Run:
    """Without `other`, the working tree is measured. Without `base`, it is measured against itself.

    `cases` replace the target's own.
    `is_own` picks the cases that the change was not written from. They are also judged alone.
    `spent_usd` comes off the budget, for an attempt that follows failed ones.
    With `propose`, the result goes into the ledger, and into the Inbox if it is measured to help.
    """
    tip = _resolve(repository, other or "HEAD")
    fork, notes = _start_of(repository, base, other, tip) if base else (tip, [])
    services.require_trust(repository, config, config.targets[name], by, grant=grant_trust)
    subjects = sides.names_of(config.targets[name])
    title = shorten(one_line(title or _title(base, other, subjects)), 200)
    if subjects and base:  # without one, the title says it all
        notes.append(f"Each side has its own subject: {subjects[0]} before, and {subjects[1]} after.")
    # Only a ledger row gives a reason to put a commit of ours into the user's repository.
    is_private = not propose and bool(other is None or base_changes or other_changes or lend != "nothing")
    with snapshots.taken(repository.git, tip) if is_private else nullcontext() as snapshot:
        git = snapshot.git if snapshot else repository.git
        other_commit = tip
        if other is None:
            assert snapshot, "Uncommitted work cannot go into the ledger."
            other_commit = snapshot.commit_working_tree(tip, title)
        other_commit = _with_changes(git, other_commit, other_changes, title)
        preflight = Preflight(git, config, name)
        plan = preflight.plan(searching=False, commit=other_commit, cases=cases, writes_ledger=propose)
        services.require_trust(repository, config, plan.target, by, grant=grant_trust)
        if base and base_changes is None:
            base_changes, fitting = base_side.fitted(git, fork, plan, name, lend)
            notes += fitting
        base_commit = _with_changes(git, fork if base else other_commit, base_changes, title)
        preflight.check_contents(base_commit, plan)
        warnings = [*notes, *base_side.warnings(git, base_commit, plan), *plan.warnings]
        warnings += unseen_changes(git, base_commit, other_commit, plan.target, plan.cases)
        if base_commit == other_commit:  # each side needs a commit of its own, which its trials are stored by
            other_commit = write_commit(git, [other_commit], {}, message=title, time=int(time.time()))
        plan = replace(plan, commit=base_commit, warnings=warnings, target=_poorer(plan.target, spent_usd))
        own = [case.id for case in plan.cases if is_own and is_own(case)]
        fields = {"title": title, "other_commit": other_commit, "own_cases": own, "writes_ledger": propose}
        if snapshot:
            tracked = {*list_paths(git, tip), *list_paths(git, fork), *(other_changes or ())}
            diffs = kept_edits.to_keep(git, base_commit, other_commit, plan.target, tracked)
            fields |= {"snapshot": snapshot.name, "started_from": fork, "diffs": diffs}
        return services.create(
            repository, name, plan, RunKind.COMPARISON, by=by, seed=seed, inline=inline, **fields
        )


def rehearse(repository: Repository, config: Config, names: Sequence[str]) -> None:
    """Raises what a comparison of the working tree would at its start. The targets must be trusted."""
    head = _resolve(repository, "HEAD")
    with snapshots.taken(repository.git, head) as snapshot:
        commit = snapshot.commit_working_tree(head, "Rehearsal")
        for name in names:
            Preflight(snapshot.git, config, name).plan(searching=False, commit=commit, writes_ledger=False)


def other_lendings(repository: Repository, config: Config, name: str, base: str) -> list[base_side.Lend]:
    """What else a base that crashed with the working tree's "code" could be lent, without repeating a try."""
    head = _resolve(repository, "HEAD")
    with snapshots.taken(repository.git, head) as snapshot:
        commit = snapshot.commit_working_tree(head, "Rehearsal")
        plan = Preflight(snapshot.git, config, name).plan(searching=False, commit=commit, writes_ledger=False)
        tried = [base_side.fitted(snapshot.git, base, plan, name, "code")[0]]
        lendings: list[base_side.Lend] = []
        for lend in ("files", "nothing"):
            changes, _ = base_side.fitted(snapshot.git, base, plan, name, lend)
            if changes not in tried:
                tried.append(changes)
                lendings.append(lend)
    return lendings


def _title(base: str | None, other: str | None, subjects: tuple[str, str] | None) -> str:
    if not subjects:
        return f"{other or 'The working tree'} against {base}"
    if not base:
        return f"{subjects[1]} in place of {subjects[0]}"
    return f"{other or 'The working tree'} ({subjects[1]}) against {base} ({subjects[0]})"


def _start_of(repository: Repository, base: str, other: str | None, tip: str) -> tuple[str, list[str]]:
    """The commit to compare `tip` with, and what a reader should know of it."""
    git, newest = repository.git, _resolve(repository, base)
    fork = git.fork_point(newest, tip)
    if fork is None:
        return newest, [f"No history in common with {base} was found, so its newest commit stands in."]
    # An ancestor that is named by a tag or a hash is an older version, which has no change of its own.
    if fork == newest or (other and fork == tip and not _is_branch(git, other)):
        return newest, []
    return fork, [f"{base} has moved on, so the comparison starts from the merge base, {fork[:10]}."]


def _is_branch(git: Git, revision: str) -> bool:
    ref = git.ask("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision) or ""
    return ref == "HEAD" or ref.startswith(("refs/heads/", "refs/remotes/"))


def _poorer(target: Target, usd: float) -> Target:
    if target.budget.usd is None:
        return target
    budget = target.budget.model_copy(update={"usd": max(0.0, target.budget.usd - usd)})
    return target.model_copy(update={"budget": budget})


def _resolve(repository: Repository, revision: str) -> str:
    commit = repository.git.commit_at(revision) if revision.isprintable() else None
    if commit is None:
        raise InputError(f"{repository.name} has no branch, tag or commit called {revision!r}.")
    return commit


def _with_changes(git: Git, commit: str, changes: Changes | None, title: str) -> str:
    """No branch, index or file of the user's is touched."""
    if not changes:
        return commit
    return write_commit(git, [commit], changes, message=title, time=int(time.time()))
