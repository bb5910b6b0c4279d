"""Scores doing nothing and the real change on every task, as a trial would be scored."""

from concurrent.futures import wait
from dataclasses import dataclass

from apps.cases.case import Case
from apps.cases.grading import require_gradable
from apps.core.errors import InputError, OvergraftError
from apps.jobs.context import PULSE_SECONDS
from apps.providers.model import Watcher
from apps.repos.models import Repository
from apps.targets.schema import CONFIG_PATH, Target
from apps.tasks.mining import tasks_in
from apps.tasks.pool import threads
from apps.trials.tasks.checking import ready_tasks
from apps.trials.tasks.verifying import Verifier


@dataclass(frozen=True)
class Verification:
    """A score is None where the tests could not be run."""

    id: str
    idle: float | None
    solution: float | None
    problem: str = ""

    @property
    def is_sound(self) -> bool:
        return (self.idle, self.solution) == (0, 1)


def verify(repository: Repository, target: Target, job: Watcher) -> list[Verification]:
    tasks = tasks_in(repository, target) if target.cases else []
    if not tasks:
        raise InputError(
            "there are no mined tasks. `overgraft task mine` finds some.", target.cases or CONFIG_PATH
        )
    require_gradable(tasks, target.evaluator.template)
    tasks = ready_tasks(repository.git, target, tasks)
    with threads(job) as (pool, watcher):
        verifier = Verifier(repository, target, watcher)
        futures = [pool.submit(_verify, verifier, task) for task in tasks]
        while waiting := wait(futures, PULSE_SECONDS).not_done:
            job.check()
            job.progress("Verifying the tasks", len(tasks) - len(waiting), len(tasks))
        return [future.result() for future in futures]


def _verify(verifier: Verifier, task: Case) -> Verification:
    try:
        idle, solution = verifier.mark(task, solved=False), verifier.mark(task, solved=True)
    except OvergraftError as error:
        return Verification(task.id, None, None, str(error))
    problems = []
    if idle.score:
        problems.append("Doing nothing passes it.")
    if solution.score != 1:
        problems.append(f"The real change fails it. {solution.feedback}".strip())
    return Verification(task.id, float(idle.score), float(solution.score), " ".join(problems))
