"""Commits on the user's branch carry the user's git identity, where they have one."""

from apps.repos.git import Git
from apps.repos.objects import IDENTITY


def identity(git: Git) -> str:
    answer = git.ask("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
    return answer[: answer.rindex(">") + 1] if answer else IDENTITY


def identity_variables(git: Git) -> dict[str, str]:
    name, _, email = identity(git).removesuffix(">").partition(" <")
    return {
        "GIT_AUTHOR_NAME": name,
        "GIT_AUTHOR_EMAIL": email,
        "GIT_COMMITTER_NAME": name,
        "GIT_COMMITTER_EMAIL": email,
    }
