"""The likely fix for a failure, from its log."""

import re

from apps.core.text import one_line, shorten
from apps.sandbox import Outcome

# Another attempt with other versions cannot mend these, and its result would outlast the trouble.
ACCESS_TROUBLES = {
    r"certificate verify failed|UnknownIssuer|SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER|VERIFY)|x509: ": (
        "The package index's certificate is not trusted. Name your organisation's certificates in "
        "SSL_CERT_FILE and NODE_EXTRA_CA_CERTS, and start Overgraft again."
    ),
    r"\bE40[13]\b|401 Unauthorized|403 Forbidden|ERR_PNPM_FETCH_40[13]|could not read Username": (
        "The package index refused the request. Put its credentials in the tool's own settings, such as "
        "pip.conf or ~/.npmrc, or list the variable that holds them under `env`."
    ),
    r"dns error|Could not resolve host|no such host|name resolution|ENOTFOUND|EAI_AGAIN|ECONN(REFUSED|RESET)"
    r"|ETIMEDOUT|Connection (refused|reset)|error sending request|dial tcp"
    r"|Request failed after \d+ retries": (
        "The package index could not be reached. Check the network, or set HTTPS_PROXY or your mirror "
        "(PIP_INDEX_URL, NPM_CONFIG_REGISTRY, GOPROXY), and start Overgraft again."
    ),
    r"No space left on device|ENOSPC": "The disk is full. Make room, and try again.",
}
PROJECT_TROUBLES = {
    r"(?:execvp |env: .?|(?:ba)?sh: (?:line )?\d+: |^)([\w.+-]+).?: "
    r"(?:No such file or directory|(?:command )?not found)$": (
        "{0} is not installed where the commands run. Install it, or choose an `image` that has it."
    ),
    r"ensurepip is not available|No module named '?(?:ensurepip|venv)": (
        "Install uv, or Python's pip and venv modules (on Debian, python3-venv)."
    ),
    r"No interpreter found for ([^\n]*?) in |requires a different Python|does not satisfy Python": (
        "This commit needs another version of Python. Install one, as with `uv python install`."
    ),
    r"EBADENGINE|ERR_PNPM_UNSUPPORTED_ENGINE|engine \"node\" is incompatible|requires at least Node": (
        "This commit needs another version of Node. Put that one first on PATH."
    ),
    r"requires go >= ?([\d.]+)": "This commit needs Go {0}. Put that one first on PATH.",
    r"requires rustc ([\d.]+)": "This commit needs Rust {0} or later. Run `rustup update`.",
    r"fatal error: (\S+\.h): No such file": "Install the system package that has {0}.",
    r"(?:command|linker) [`'](\S*(?:cc|g\+\+|clang))[`'] (?:failed: No such|not found)": (
        "A dependency is compiled from source. Install a C compiler ({0})."
    ),
    r"No solution found|ResolutionImpossible|No matching distribution|ERESOLVE|ETARGET|\bE404\b": (
        "The dependencies cannot be resolved from your package index. Give a command that works for this "
        "project as `tests.install` in overgraft.yaml."
    ),
    r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^'./][^']*)'": (
        "{0} is not in the environment. If it is a dependency, add it to `tests.install` in overgraft.yaml."
    ),
    r"unrecognized arguments: (\S+)": (
        "The plugin that provides {0} is missing. Add it to `tests.install` in overgraft.yaml."
    ),
}
# A warning may name a trouble that the tool got past.
WARNING = re.compile(r"^\W*(?:npm )?warn(?:ing)?\b.*", re.MULTILINE | re.IGNORECASE)
FIRST_ERROR = re.compile(r"^ *(?:\w*Error\b|error\b|npm (?:error|ERR!) (?!code)|ERR_PNPM|×).*", re.MULTILINE)


def how_it_ended(outcome: Outcome, timeout: float) -> str:
    """Completes "The command ...". These tools end with a stack or a hint, so the first error is quoted."""
    error = FIRST_ERROR.search(outcome.masked(outcome.stderr))
    if error and not outcome.timed_out:
        return f"exited with status {outcome.status}: {shorten(one_line(error[0]), 300)}".rstrip(".")
    return (outcome.failure(timeout) or "ended").rstrip(".")


def is_access_trouble(log: str) -> bool:
    return any(re.search(pattern, WARNING.sub("", log)) for pattern in ACCESS_TROUBLES)


def likely_fix(log: str, otherwise: str) -> str:
    log = WARNING.sub("", log)
    for pattern, fix in {**ACCESS_TROUBLES, **PROJECT_TROUBLES}.items():
        if found := re.search(pattern, log, re.MULTILINE):
            return fix.format(*filter(None, found.groups()))
    return otherwise
