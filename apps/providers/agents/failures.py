"""Why an agent did not finish, as a cause and a fix."""

import math
import re

from apps.core.text import listed, one_line, shorten
from apps.providers.agents.credentials import SIGN_IN
from apps.providers.agents.records import Record
from apps.providers.agents.spec import AgentSpec
from apps.providers.model import ModelError
from apps.sandbox import Outcome

LONGEST_QUOTE = 300
MOST_HOSTS = 5
UNREACHED_PATIENCE = 20
UNREACHED = "relay cannot reach"  # its status is the relay's own
AWAY = re.compile(
    r"rate.?limit|usage limit|hit your .{0,20}limit|overloaded|high demand|at capacity|server.error"
    r"|unable to connect|could not connect|connection (?:error|refused|reset|failed)|ECONN|ENOTFOUND"
    r"|stream disconnected|error sending request|reconnecting|API error: unknown",
    re.IGNORECASE,
)
UNPAID = re.compile(
    r"insufficient_quota|quota exceeded|current quota|credit.balance|billing|API usage limits|spend_limit",
    re.IGNORECASE,
)
# A login is used without its refresh token, so Codex reports its expiry as a refresh that failed.
EXPIRED = re.compile(
    r"(?:token|login|session|key)(?: included in the request)?[ _](?:has |is )?expired|ExpiredToken"
    r"|token could not be refreshed|failed to refresh token",
    re.IGNORECASE,
)
REFUSED = re.compile(r"authenticat|unauthorized|invalid.{0,10}key|not logged in|/login", re.IGNORECASE)


class StartError(ModelError):
    """The program does not even start in the sandbox."""

    def __init__(self, cause: str, log: str) -> None:
        super().__init__(cause)
        self.log = log  # whole, and masked


def is_outage(record: Record) -> bool:
    if record.succeeded or _needs_a_person(record):
        return not record.succeeded
    if record.status:
        return record.status in (408, 429) or record.status >= 500
    return bool(AWAY.search(record.error))


def _needs_a_person(record: Record) -> bool:
    return record.status == 402 or bool(UNPAID.search(record.error) or EXPIRED.search(record.error))


def patience(spec: AgentSpec, record: Record) -> float:
    """Seconds to wait for an outage to end. Waiting mends no account, expired token or wrong address."""
    if _needs_a_person(record):
        return 0
    has_answered = record.status and UNREACHED not in record.error
    was_reached = has_answered or record.steps or not spec.base_url
    return min(spec.outage_minutes * 60, math.inf if was_reached else UNREACHED_PATIENCE)


def explain(spec: AgentSpec, record: Record, outcome: Outcome) -> str:
    cause = _cause(spec, record, outcome)
    if outcome.refused:
        cause += f" It was kept from {listed(outcome.refused, MOST_HOSTS)}, which `network` does not list."
    return outcome.masked(cause)


def _cause(spec: AgentSpec, record: Record, outcome: Outcome) -> str:
    said = shorten(one_line(record.error), LONGEST_QUOTE).rstrip(".")
    if record.fault:
        return f"{spec.title} {record.fault}."
    if is_outage(record):
        cause = f"{spec.title} cannot use {spec.endpoint} at present ({said})."
        return f"{cause} {_credential_fix(spec)}" if EXPIRED.search(record.error) else cause
    if outcome.timed_out and not said:
        return f"{spec.title} timed out after {spec.timeout:g} s. Raise `timeout` if the task needs longer."
    if spec.command:
        fix = installation(spec) if outcome.status in (126, 127) else ""
        return f"{spec.title} {(outcome.failure(spec.timeout) or 'failed').rstrip('.')}. {fix}".strip()
    if outcome.status == 127 and not record.steps:
        return f"{spec.title} is not installed in the sandbox. {installation(spec)}"
    cause = f"failed ({said})" if said else outcome.failure(spec.timeout) or "ended with no final record"
    return f"{spec.title} {cause.rstrip('.')}. {_fix(spec, record, said or outcome.stderr)}".strip()


def installation(spec: AgentSpec) -> str:
    if spec.command:
        return "Check `agent.command`, and list the folders that it needs in `mounts`."
    return f"Install it with `npm install -g {spec.product.package}`."


def _credential_fix(spec: AgentSpec) -> str:
    return f"{SIGN_IN[spec.name]}." if spec.login else f"Check {spec.credential}."


def _fix(spec: AgentSpec, record: Record, said: str) -> str:
    if record.status in (401, 403) or REFUSED.search(said):
        return _credential_fix(spec)
    if record.status == 404:
        return "Check `model` and `base_url`."
    if re.search(r"unknown option|unexpected argument", said):
        return f"This version may be too old. {installation(spec)}"
    return ""
