"""Scores what an agent or a model did with a case. It uses no database, and threads may share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from apps.cases.case import Case, as_text
from apps.cases.grading.assertions import amount, assertions_of, leaves
from apps.cases.grading.judge import JudgeResult, Question, rule_on
from apps.cases.grading.marks import Mark, answer_mark, assertion_mark, combined, trigger_mark
from apps.cases.grading.matchers import RUBRIC
from apps.cases.grading.observation import GradingError, Observation
from apps.core.numbers import total_cost
from apps.providers.model import Model, Watcher

Check = Callable[[Case, Observation], Mark]  # runs a case's check command, which needs a sandbox


@dataclass(frozen=True)
class Grade:
    score: float
    feedback: str
    cost_usd: float | None  # the judge's
    marks: Sequence[Mark] = ()

    @property
    def flags(self) -> list[str]:
        return list(dict.fromkeys(flag for mark in self.marks for flag in mark.flags))


@dataclass(frozen=True)
class Grader:
    watcher: Watcher  # called from whichever thread grades
    judge: Model | None = None

    def grade(self, case: Case, observation: Observation, check: Check | None = None) -> Grade:
        """Raises GradingError or OutageError, and never gives a zero for them."""
        return self.grade_all([(case, observation)], check)[0]

    def grade_all(
        self, trials: Sequence[tuple[Case, Observation]], check: Check | None = None
    ) -> list[Grade]:
        """The judge gets all its questions at once, so that it can work on several."""
        questions = {
            index: Question(case, statements, seen)
            for index, (case, seen) in enumerate(trials)
            if (statements := rubrics_of(case))
        }
        rulings = dict(zip(questions, self._rule_on([*questions.values()]), strict=True))
        try:
            return [
                _grade(*trial, rulings.get(index, JudgeResult()), check) for index, trial in enumerate(trials)
            ]
        except GradingError as error:
            error.cost_usd = total_cost(each.cost_usd for each in rulings.values())
            raise

    def _rule_on(self, questions: Sequence[Question]) -> list[JudgeResult]:
        if not questions:
            return []
        if self.judge is None:
            raise GradingError(f"Case {questions[0].case.id} is graded by a model, and no `judge` is set.")
        return rule_on(questions, self.judge, self.watcher)


def _grade(case: Case, seen: Observation, ruling: JudgeResult, check: Check | None) -> Grade:
    verdicts = iter(ruling.verdicts)
    marks = [assertion_mark(assertion, seen, verdicts) for assertion in assertions_of(case)]
    if case.answers:
        marks.append(answer_mark(case, seen))
    if case.should_trigger is not None:
        marks.append(trigger_mark(case, seen))
    if case.check or case.tests:
        assert check
        marks.append(check(case, seen))
    if not any(mark.weight for mark in marks):
        raise GradingError(f"Case {case.id} has nothing to be graded by.")
    total = combined(marks, amount(case.get("threshold"), "threshold") if case.assertions else None)
    return Grade(total.score, total.feedback, ruling.cost_usd, marks)


def rubrics_of(case: Case) -> list[str]:
    """What a judge must rule on."""
    return [as_text(each.value) for each in leaves(assertions_of(case)) if each.type == RUBRIC]
