"""Makes run after run on one installation, approves and undoes each, and kills as it goes."""

import random
import time
from dataclasses import dataclass, field
from functools import partial

from tests.faults import invariants
from tests.faults.installation import Installation
from tests.faults.invariants import Audit
from tests.faults.processes import ALONE
from tests.faults.project import Project
from tests.faults.tripwire import Write

MOST_WRITES, MOST_DECISION_WRITES = 36, 24  # from one kill to the next
LONGEST_DELAY = 0.06  # so that kills also land inside git, a command or a commit


@dataclass
class Lane:
    kind: str
    roles: tuple[str, ...]
    is_team: bool = False
    wanted: int = 0
    kills: list[tuple[str, str]] = field(default_factory=list)  # the victim and the step
    pauses: list[float] = field(default_factory=list)
    breaches: list[str] = field(default_factory=list)
    runs: int = 0
    resumed_by_hand: int = 0


class Killer:
    def __init__(self, lane: Lane, installation: Installation, project: Project, seed: int) -> None:
        self._lane, self._installation, self._project = lane, installation, project
        self._draw = random.Random(f"{seed}/{lane.kind}/{lane.roles}")
        self._wire = installation.wire

    def work(self) -> None:
        lane = self._lane
        while len(lane.kills) < lane.wanted and not lane.breaches:
            audit = self._run()
            lane.runs += 1
            lane.breaches += audit.breaches()
            if proposal := audit.row["proposal_id"]:
                self._decide(proposal, "approve", "approved")
                self._decide(proposal, "undo", "undone")

    def _run(self) -> Audit:
        installation, project = self._installation, self._project
        self._arm(MOST_WRITES)
        audit = Audit(installation, project, installation.start(project, self._draw.randrange(2**31)))
        while held := self._next_held(audit.run):
            killed_at = self._strike(held)
            audit.note_finished()
            self._arm(MOST_WRITES)
            installation.until(partial(self._goes_on, audit.run, killed_at))
            self._lane.pauses.append(time.time() - killed_at)
        self._wire.disarm()
        return audit

    def _next_held(self, run: int) -> Write | None:
        installation = self._installation
        # After several deaths with nothing stored between them, a run stops and says so.
        while (
            not (held := installation.next_held(run)) and "Its worker died" in installation.job(run)["error"]
        ):
            self._lane.resumed_by_hand += 1
            installation.resume(run)
        return held

    def _goes_on(self, run: int, since: float) -> bool:
        """Whether a worker that is alive has written since then."""
        later = {each.pid for each in self._wire.latest_writes() if each.at > since}
        has_written = any(map(self._installation.processes.role_of, later))
        return has_written or bool(self._wire.held()) or not self._installation.is_active(run)

    def _decide(self, proposal: int, button: str, state: str) -> None:
        installation, project, lane = self._installation, self._project, self._lane
        decided = f"proposals_proposal WHERE id = {proposal} AND state = '{state}'"
        while not lane.breaches and not installation.rows(decided):
            self._arm(MOST_DECISION_WRITES)
            page = installation.press(project, proposal, button, self._strike)
            lane.breaches += invariants.decision(installation, project, proposal)
            assert not page or installation.rows(decided), f"{button} was refused:\n{page}"

    def _arm(self, most: int) -> None:
        # Every restart begins by preparing, which would otherwise get most of the kills.
        pattern, skip = self._draw.choice(["", *["^(?!preparing)"] * 5]), self._draw.randrange(most)
        if len(self._lane.kills) < self._lane.wanted:
            self._wire.arm(pattern, skip)

    def _strike(self, held: Write) -> float:
        processes, draw = self._installation.processes, self._draw
        writer = processes.role_of(held.pid)
        if self._lane.roles == ALONE:
            victim = draw.choice([writer, writer, "serve", "serve", "supervisor", "web"])
        else:
            victim = draw.choice([writer, writer, draw.choice(self._lane.roles)])
        if draw.random() < 0.5:
            self._wire.release(held)
            time.sleep(draw.uniform(0, LONGEST_DELAY))
        if victim and processes.kill(victim):
            self._lane.kills.append((victim, held.step))
        killed_at = time.time()
        self._wire.release(held)
        return killed_at
