"""Git URLs, and the page on their host that opens a pull request."""

import re
from urllib.parse import quote, urlencode, urlsplit

from apps.core.errors import InputError

SCHEMES = ("https", "http", "ssh", "git", "file")
SCP_STYLE = re.compile(r"(?:[\w.-]+@)?(?P<host>\w[\w.-]+):(?P<path>(?!//|:)\S+)")


def is_url(location: str) -> bool:
    return "://" in location or "::" in location or bool(SCP_STYLE.fullmatch(location))


def check_url(url: str) -> None:
    scheme, _, rest = url.partition("://")
    if not (SCP_STYLE.fullmatch(url) or (scheme in SCHEMES and rest.isprintable() and rest[:1] not in "-")):
        raise InputError(f"A git URL starts with one of {', '.join(SCHEMES)}, or looks like git@host:path.")


def without_credentials(text: str) -> str:
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)


def project_name(url: str) -> str:
    return re.split(r"[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1] or "repository"


def pull_request_link(url: str, branch: str, base: str) -> str | None:
    """None for a remote with no web pages. An unknown host gets the address that GitHub and Gitea share."""
    if short := SCP_STYLE.fullmatch(url):
        site, path = f"https://{short['host']}", short["path"]
    else:
        parts = urlsplit(without_credentials(url))
        if not parts.hostname:
            return None
        on_the_web = parts.scheme in ("http", "https")
        site = f"{parts.scheme}://{parts.netloc}" if on_the_web else f"https://{parts.hostname}"
        path = parts.path
    project = f"{site}/{path.strip('/').removesuffix('.git')}"
    if "gitlab" in site:
        query = {"merge_request[source_branch]": branch, "merge_request[target_branch]": base}
        return f"{project}/-/merge_requests/new?{urlencode(query)}"
    if "bitbucket" in site:
        return f"{project}/pull-requests/new?{urlencode({'source': branch, 'dest': base})}"
    return f"{project}/compare/{quote(base)}...{quote(branch)}?expand=1"
