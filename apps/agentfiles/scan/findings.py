"""What the scan reports, and the kinds of risk that it knows."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["info", "low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("info", "low", "medium", "high")

RISKS = {
    "credential_access": "Access to credentials",
    "data_exfiltration": "Sending data out",
    "remote_code": "Running downloaded code",
    "obfuscation": "Obfuscation",
    "destructive_command": "Destructive commands",
    "privilege_escalation": "Privilege escalation",
    "persistence": "Persistence",
    "prompt_injection": "Prompt injection",
    "untrusted_source": "An unknown or unpinned source",
    "disabled_safeguards": "Disabled safeguards",
}


@dataclass(frozen=True)
class ScanFinding:
    rule: str  # a rule about one of RISKS is named "<risk>.<detail>"
    severity: Severity
    path: str
    line: int
    message: str
    end_line: int = 0  # set where the statement goes on over several lines

    @property
    def risk(self) -> str | None:
        kind = self.rule.partition(".")[0]
        return kind if kind in RISKS else None

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity)
