"""Kills real processes at random: python -m benchmarks.kills [--kills N] [--seed N].

Four installations work side by side. The seed picks each victim and the write that it dies at; with calls in
parallel, the order of the writes still varies. docs/faults.md says what is checked.
"""

import argparse
import random
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.kills import invariants
from benchmarks.kills.installation import Installation, installed
from benchmarks.kills.invariants import RESUME_SECONDS, Audit
from benchmarks.kills.processes import ALONE, APART
from benchmarks.kills.project import Project
from benchmarks.kills.tripwire import Write
from benchmarks.scratch import scratch_folder
from benchmarks.team_servers import team_servers

MOST_WRITES, MOST_DECISION_WRITES = 50, 22  # from one kill to the next
LONGEST_DELAY = 0.06  # so that kills also land inside git, a command or a commit


@dataclass
class Lane:
    kind: str
    roles: tuple[str, ...]
    is_team: bool = False
    kills: list[tuple[str, str]] = field(default_factory=list)  # the victim and the step
    pauses: list[float] = field(default_factory=list)
    breaches: list[str] = field(default_factory=list)
    runs: int = 0


class Killer:
    def __init__(self, lane: Lane, installation: Installation, project: Project, seed: int) -> None:
        self._lane, self._installation, self._project = lane, installation, project
        self._draw = random.Random(f"{seed}/{lane.kind}/{lane.roles}")
        self._wire, self._wanted = installation.wire, 0

    def kill(self, times: int) -> None:
        lane, self._wanted = self._lane, times
        while len(lane.kills) < times and not lane.breaches:
            audit = self._run()
            lane.runs += 1
            lane.breaches += audit.breaches()
            if proposal := audit.row["proposal_id"]:
                self._decide(proposal, "approve", "approved")
                self._decide(proposal, "undo", "undone")

    def _run(self) -> Audit:
        installation = self._installation
        self._arm(MOST_WRITES)
        audit = Audit(installation, self._project, installation.start(self._project, self._draw.randrange(2**31)))
        while True:
            installation.until(lambda: self._wire.held() or not installation.is_active(audit.run))
            if not (held := self._wire.held()):
                self._wire.disarm()
                return audit
            killed_at = self._strike(held)
            audit.note_finished()
            self._arm(MOST_WRITES)
            installation.until(lambda at=killed_at: self._goes_on(at) or not installation.is_active(audit.run))  # type: ignore[misc]
            self._lane.pauses.append(time.time() - killed_at)

    def _goes_on(self, since: float) -> bool:
        """Whether a coordinator that is alive has written since then."""
        workers = {each.pid for role in ("worker", "spare") for each in self._installation.processes.family(role)}
        later = (each for each in self._wire.writes() if each.at > since and each.pid in workers)
        return any(each.step != "slot" for each in later) or bool(self._wire.held())

    def _decide(self, proposal: int, button: str, state: str) -> None:
        installation, project = self._installation, self._project
        while not installation.rows(f"proposals_proposal WHERE id = {proposal} AND state = '{state}'"):
            installation.until(installation.answers)
            self._arm(MOST_DECISION_WRITES)
            with ThreadPoolExecutor(1) as pool:
                pressed = pool.submit(installation.press, project, proposal, button)
                installation.until(lambda: self._wire.held() or pressed.done())  # noqa: B023
                if held := self._wire.held():
                    self._strike(held)
                self._wire.disarm()
            self._lane.breaches += invariants.decision(installation, project, proposal)
            is_refused = pressed.result() and f"{state}" not in pressed.result().lower()
            assert not is_refused, f"{button} was refused"
            if self._lane.breaches:
                return

    def _arm(self, most: int) -> None:
        if len(self._lane.kills) < self._wanted:
            self._wire.arm("", skip=self._draw.randrange(most))

    def _strike(self, held: Write) -> float:
        processes, draw = self._installation.processes, self._draw
        writer = processes.role_of(held.pid)
        others = ["serve", "serve", "supervisor", "web"] if self._lane.roles == ALONE else self._lane.roles
        victim = writer if draw.random() < (0.4 if self._lane.roles == ALONE else 0.7) else draw.choice(others)
        if draw.random() < 0.5:
            self._wire.release()
            time.sleep(draw.uniform(0, LONGEST_DELAY))
        if processes.kill(victim):
            self._lane.kills.append((victim, held.step))
        killed_at = time.time()
        self._wire.release()
        return killed_at


def work(lane: Lane, folder: Path, variables: dict[str, str], kills: int, seed: int) -> None:
    project = Project.build(folder / "project", lane.kind, folder / "record")
    try:
        with installed(folder, lane.roles, [project], variables) as installation:
            Killer(lane, installation, project, seed).kill(kills)
    except AssertionError as error:
        lane.breaches.append(str(error))
    where = f"{'PostgreSQL' if lane.is_team else 'SQLite'}, {' + '.join(lane.roles)}"
    print(f"{lane.kind} on {where}: {len(lane.kills)} kills in {lane.runs} runs", *lane.breaches, sep="\n  ", flush=True)


def report(lanes: list[Lane], seconds: float) -> bool:
    kills = [kill for lane in lanes for kill in lane.kills]
    pauses = [pause for lane in lanes for pause in lane.pauses] or [0]
    breaches, slow = sum(len(lane.breaches) for lane in lanes), sum(each > RESUME_SECONDS for each in pauses)
    for title, part in (("victims", 0), ("steps", 1)):
        counts = Counter(kill[part] for kill in kills).most_common()
        print(f"{title}: {', '.join(f'{name} {count}' for name, count in counts)}")
    print(f"a run went on after {statistics.median(pauses):.1f} s (median), and {max(pauses):.1f} s at most")
    print(f"{len(kills)} kills in {seconds:.0f} s: {breaches} breaches, {slow} pauses over {RESUME_SECONDS} s")
    return not breaches and not slow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options, started = parser.parse_args(), time.monotonic()
    lanes = [
        Lane("climb", ALONE),
        Lane("noisy", APART),
        Lane("tree", (*APART, "remote"), is_team=True),
        Lane("noisy", (*APART, "spare"), is_team=True),
    ]
    with scratch_folder() as folder, team_servers() as team, ThreadPoolExecutor(len(lanes)) as pool:
        tasks = []
        for number, lane in enumerate(lanes):
            variables = team.new_installation() if lane.is_team else {}
            share = len(range(number, options.kills, len(lanes)))
            tasks.append(pool.submit(work, lane, folder / str(number), variables, share, options.seed))
        for task in tasks:
            task.result()
    raise SystemExit(not report(lanes, time.monotonic() - started))


if __name__ == "__main__":
    main()
