"""The corrections folder of a repository, in the layout that oh-my-copilot reads and writes."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from apps.activity.transcripts.reading import UNKNOWN_SESSION
from apps.agentfiles.places import CORRECTIONS, LEGACY_CORRECTIONS
from apps.core.errors import InputError
from apps.core.files import write_atomically
from apps.core.text import Decoded, decode, read_bytes
from apps.corrections.rules.log import Log, parse_log
from apps.repos import confined
from apps.repos.content import require_content

LOG, MARKER, RECEIPTS, DRAFTS = "log.md", ".last-run-session", ".logged-messages", "drafts"
LOG_BYTES = 16 * 2**20
DRAFT_BYTES = 256 * 2**10


@dataclass(frozen=True)
class Folder:
    root: Path

    @property
    def location(self) -> str:
        """Reading moves nothing, so a legacy folder is read where it is."""
        legacy = not os.path.lexists(self.root / CORRECTIONS) and (self.root / LEGACY_CORRECTIONS).is_dir()
        return LEGACY_CORRECTIONS if legacy else CORRECTIONS

    def path(self, name: str = "") -> Path:
        """Refuses links: through one, a draft could land where an agent loads it, or a line in CLAUDE.md."""
        relative = f"{self.location}/{name}".rstrip("/")
        path = confined.inside(self.root, relative)
        if path != self.root.resolve() / relative:
            raise InputError(
                "this path goes through a link. Replace the link with what it points to.", relative
            )
        return path

    def prepare(self) -> None:
        """Call before writing."""
        current, target = self.path(), self.root.resolve() / CORRECTIONS
        if not (current / LOG).exists():  # a team may have committed one that this checkout leaves out
            require_content(self.root, f"{self.location}/{LOG}")
        if target.parent.is_symlink():
            raise InputError("this is a link. Replace it with a folder.", target.parent.name)
        for path in (target.parent, target):
            if path.exists() and not path.is_dir():
                raise InputError("this is a file, where the corrections folder belongs.", path)
        target.parent.mkdir(exist_ok=True)
        if current != target:
            current.rename(target)
            with suppress(OSError):  # it may hold other things
                current.parent.rmdir()
        elif not target.exists():
            # The log quotes private conversations, so `git add .` must not pick it up unasked.
            write_atomically(target / ".gitignore", b"*\n")

    def read(self, name: str, limit: int = LOG_BYTES) -> Decoded:
        """A file that is missing is empty."""
        path, shown = self.path(name), f"{self.location}/{name}"
        return decode(read_bytes(path, shown, limit=limit), shown) if path.exists() else Decoded("")

    def log(self) -> Log:
        return parse_log(self.read(LOG).text)

    def append(self, lines: Sequence[str], name: str = LOG) -> None:
        """In the file's own encoding and line ends, and after a last line that an editor left open."""
        if not lines:
            return
        self.prepare()
        saved = self.read(name)
        opening = saved.newline if saved.text and not saved.text.endswith(("\n", "\r")) else ""
        text = opening + "".join(line + saved.newline for line in lines)
        if not saved.can_hold(text):
            write_atomically(self.path(name), saved.encode(saved.text + text))
            return
        with self.path(name).open("ab") as file:
            file.write(text.encode(saved.encoding))
            file.flush()
            os.fsync(file.fileno())

    def is_marked(self, session_id: str) -> bool:
        marker = self.read(MARKER).text.strip().lower()
        return marker not in ("", UNKNOWN_SESSION) and marker == session_id.lower()

    def mark(self, session_id: str) -> None:
        self.prepare()
        marker = UNKNOWN_SESSION if session_id.startswith(UNKNOWN_SESSION) else session_id
        write_atomically(self.path(MARKER), marker.encode())

    def receipts(self) -> set[str]:
        """Keys of the messages that were logged. They outlast deleted activity and a new data folder."""
        return set(self.read(RECEIPTS).text.split())

    def add_receipts(self, keys: Iterable[str]) -> None:
        self.append(sorted(set(keys) - self.receipts()), RECEIPTS)

    def draft_slugs(self) -> list[str]:
        files = self.path(DRAFTS).glob("*/SKILL.md")
        return sorted(file.parent.name for file in files if not file.parent.is_symlink())

    def draft_path(self, slug: str) -> str:
        return f"{self.location}/{draft_name(slug)}"

    def read_draft(self, slug: str) -> Decoded:
        return self.read(draft_name(slug), DRAFT_BYTES)

    def create_draft(self, slug: str, text: str) -> bool:
        """False when there is one already, which is left as it is."""
        self.prepare()
        path = self.path(draft_name(slug))
        if path.exists():
            return False
        write_atomically(path, text.encode())
        return True


def draft_name(slug: str) -> str:
    return f"{DRAFTS}/{slug}/SKILL.md"
