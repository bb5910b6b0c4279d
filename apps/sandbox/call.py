"""What a sandbox is asked to run, and what comes back."""

import signal
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

SHORTEST_SECRET = 8  # masking "1" or "true" would only garble the output

Check = Callable[[], None]  # raises to end the call early


def mask(text: str, secrets: Collection[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[masked]")
    return text


@dataclass(frozen=True)
class Call:
    command: Sequence[str]
    checkout: Path  # the working directory, and with `home` the only lasting place that it may write
    timeout: float
    stdin: bytes = b""
    variables: Mapping[str, str] = field(default_factory=dict)  # masked wherever they are printed
    mounts: Sequence[Path] = ()
    network: bool = False
    hosts: Sequence[str] = ()  # what it may reach without `network`, each as HOST, *.DOMAIN or HOST:PORT
    private: Sequence[Path] = ()  # folders that must not be bound whole along with an interpreter
    home: Path | None = None  # a writable folder to be $HOME, in place of an empty one that is thrown away
    secrets: Sequence[str] = field(default=(), repr=False)  # masked as the variables are
    until: Callable[[bytes], bool] | None = None  # sees stdout as it arrives; True ends the call


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str
    timed_out: bool = False
    overflowed: bool = False  # the middle of stdout was dropped
    secrets: Collection[str] = field(default=(), repr=False)

    @property
    def log(self) -> str:
        return self.masked(f"{self.stdout}\n{self.stderr}".strip())

    def masked(self, text: str) -> str:
        """The text with its secrets masked. All output that is stored or shown passes through this."""
        return mask(text, self.secrets)

    def failure(self, timeout: float) -> str | None:
        """Completes "The command ...", or is None after a clean exit."""
        if self.timed_out:
            return f"timed out after {timeout:g} s"
        if not self.status:
            return None
        signals = {128 + number: number.name for number in signal.Signals}
        ending = f"was ended by {signals[self.status]}" if self.status in signals else None
        last_words = self.masked(self.stderr.strip() or self.stdout.strip()).rpartition("\n")[2][-300:]
        return (ending or f"exited with status {self.status}") + (f": {last_words}" if last_words else "")


class Sandbox(Protocol):
    name: str
    warning: str  # what people should know about its isolation

    def run(self, call: Call, check: Check) -> Outcome: ...
