"""Scores what an agent or a model did with a case. It uses no database, and threads may share it."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.cases.case import Case, as_text
from apps.cases.grading.assertions import amount, assertions_of, leaves
from apps.cases.grading.judge import JudgeResult, Question, rule_on
from apps.cases.grading.marks import answer_mark, assertion_mark, combined, trigger_mark
from apps.cases.grading.matchers import RUBRIC
from apps.cases.grading.observation import GradingError, Observation
from apps.core.text import shorten, storable
from apps.providers.agents.asking import AgentModel
from apps.providers.model import Model
from apps.providers.registry import open_model
from apps.trials.check_command import check_mark
from apps.trials.results import Result, total_cost
from apps.trials.subjects.command import TEXT_LIMIT
from apps.trials.workspace import Commands


@dataclass(frozen=True)
class Grader:
    commands: Commands  # its watcher is called from whichever thread grades
    judge: Model | None = None

    def grade(self, case: Case, observation: Observation) -> Result:
        """The cost is the subject's and the judge's. Raises GradingError or OutageError, never a zero."""
        return self.grade_all([(case, observation)])[0]

    def grade_all(self, trials: Sequence[tuple[Case, Observation]]) -> list[Result]:
        """The judge gets all its questions at once, so that it can work on several."""
        questions = {
            index: Question(case, statements, seen)
            for index, (case, seen) in enumerate(trials)
            if (statements := rubrics_of(case))
        }
        rulings = dict(zip(questions, self._rule_on([*questions.values()]), strict=True))
        try:
            return [
                self._result(*trial, rulings.get(index, JudgeResult())) for index, trial in enumerate(trials)
            ]
        except GradingError as error:
            raise GradingError(str(error), total_cost(each.cost_usd for each in rulings.values())) from None

    def _rule_on(self, questions: Sequence[Question]) -> list[JudgeResult]:
        if not questions:
            return []
        if self.judge is None:
            raise GradingError(f"Case {questions[0].case.id} is graded by a model, and no `judge` is set.")
        return rule_on(questions, self.judge, self.commands.watcher)

    def _result(self, case: Case, seen: Observation, ruling: JudgeResult) -> Result:
        verdicts = iter(ruling.verdicts)
        marks = [assertion_mark(assertion, seen, verdicts) for assertion in assertions_of(case)]
        if case.answers:
            marks.append(answer_mark(case, seen))
        if case.should_trigger is not None:
            marks.append(trigger_mark(case, seen))
        if case.check:
            marks.append(check_mark(case, seen, self.commands))
        if not any(mark.weight for mark in marks):
            raise GradingError(f"Case {case.id} has nothing to be graded by.")
        total = combined(marks, amount(case.get("threshold"), "threshold") if case.assertions else None)
        return Result(
            case.id,
            total.score,
            storable(shorten(seen.output.strip(), TEXT_LIMIT)),
            storable(shorten(total.feedback, TEXT_LIMIT)),
            "misunderstanding" if total.score < 1 and not case.is_task else "",
            total_cost([seen.cost_usd, ruling.cost_usd]),
            seconds=seen.seconds,
            tool_calls=max(len(seen.tools), seen.failed_tool_calls),
            failed_tool_calls=seen.failed_tool_calls,
        )


def grader_for(commands: Commands, cases: Sequence[Case]) -> Grader:
    """With a judge, if a case needs one. Raises ModelError when that cannot be opened."""
    return Grader(commands, _open_judge(commands) if any(map(rubrics_of, cases)) else None)


def _open_judge(commands: Commands) -> Model | None:
    """Without a `judge`, the subject's model or agent grades, in a session of its own."""
    judge = commands.target.judge or commands.target.evaluator
    if judge.agent_spec:
        return AgentModel(judge.agent_spec, commands.sandbox)
    return open_model(judge.spec, commands.watcher) if judge.spec else None


def rubrics_of(case: Case) -> list[str]:
    """What a judge must rule on."""
    return [as_text(each.value) for each in leaves(assertions_of(case)) if each.type == RUBRIC]
