"""A model as the subject: it reads the instructions and answers each case."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from apps.agentfiles.frontmatter import split_frontmatter
from apps.cases.case import Case
from apps.cases.grading.assertions import assertions_of, leaves
from apps.cases.grading.files import input_files
from apps.cases.grading.grader import Grader, grader_for, rubrics_of
from apps.cases.grading.matchers import plain_answer
from apps.cases.grading.observation import GradingError, Observation
from apps.cases.grading.skills import read_skills
from apps.cases.template import fill
from apps.core.errors import InputError, OutageError
from apps.core.text import decode, one_line, unix_newlines
from apps.jobs.context import Interruption
from apps.providers.model import Finished, Model, ModelError, ModelSpec, Reply
from apps.providers.registry import open_model
from apps.repos.objects import list_paths
from apps.trials.old_base import Batch, CutShortError, Request
from apps.trials.results import Result, total_cost
from apps.trials.workspace import Commands

DECORATION_TOKENS = 4
MOST_RIVALS = 50
CHOOSING = """\
You are a coding agent. You may load one of these skills, if the user's request calls for it:

{skills}

Do not carry out the request. Reply with only the name of the skill that you would load, or with: none"""

Paid = list[tuple[Sequence[Case], Finished]]  # each call's cases, and the replies that came


class ModelSubject:
    def __init__(self, spec: ModelSpec, commands: Commands, cases: Sequence[Case]) -> None:
        self._config, self._commands, self._cases = commands.target.evaluator, commands, cases
        self._is_capped = self._config.is_embedded and not spec.max_tokens and all(map(_is_matched, cases))
        if self._is_capped:
            # A longer reply cannot be right, and on a CPU each token is slow. A token is a byte or more.
            longest = max(len(answer.encode()) for case in cases for answer in case.answers)
            spec = replace(spec, max_tokens=longest + DECORATION_TOKENS)
        self._spec = spec
        # From search cases alone: this shapes feedback, which the proposer reads.
        answers = [plain_answer(answer) for case in cases if not case.held_out for answer in case.answers]
        self._labels = set(answers) if len(set(answers)) <= len(answers) / 2 else set()
        self._opened: tuple[Model, Grader] | None = None

    def prepare(self, commit: str) -> None:
        self._open()

    def evaluate(self, commit: str, requests: Sequence[Request]) -> Batch:
        cases, paid = [request.case for request in requests], Paid()
        try:
            answers = self._answers(commit, [case for case in cases if case.is_task], paid)
            choices = self._choices(commit, [*filter(_is_about_skills, cases)], paid)
            seen = [_observation(answers.get(case.id), choices.get(case.id)) for case in cases]
            results = self._open()[1].grade_all([*zip(cases, seen, strict=True)])
        except (ModelError, InputError, GradingError) as error:
            judging = error.cost_usd if isinstance(error, GradingError) else 0.0
            cost = total_cost([judging, *(reply.cost_usd for _, came in paid for reply in came.values())])
            return Batch([Result(cases[0].id, 0.0, cost_usd=cost)], crash=str(error))
        except (OutageError, Interruption) as cause:
            raise CutShortError(self._finished(paid)) from cause
        pairs = zip(cases, results, strict=True)
        return Batch([self._explained(case, result, answers.get(case.id)) for case, result in pairs])

    def _finished(self, paid: Paid) -> list[Result]:
        """The answers that came, and that can be graded with no further call."""
        cases, came = paid[0] if paid else ((), {})
        results = []
        for index, reply in came.items():
            case = cases[index]
            if not (_is_about_skills(case) or case.check or rubrics_of(case)):
                with suppress(GradingError):
                    result = self._open()[1].grade(case, _observation(reply, None))
                    results.append(self._explained(case, result, reply))
        return results

    def _open(self) -> tuple[Model, Grader]:
        if self._opened is None:
            model = open_model(self._spec, self._commands.watcher)
            self._opened = model, grader_for(self._commands, self._cases)
        return self._opened

    def _ask(
        self, instructions: str, cases: Sequence[Case], prompts: list[str], paid: Paid
    ) -> dict[str, Reply]:
        paid.append((cases, {}))
        replies = self._open()[0].answer(instructions, prompts, self._commands.watcher, paid[-1][1])
        return {case.id: reply for case, reply in zip(cases, replies, strict=True)}

    def _answers(self, commit: str, cases: Sequence[Case], paid: Paid) -> dict[str, Reply]:
        """The instructions may be absent, as when a skill is compared with no skill."""
        if not cases:
            return {}
        path = self._config.instructions or ""
        blob = self._commands.store.read(commit, [path]).get(path)
        text = split_frontmatter(unix_newlines(decode(blob.content, path).text)).body.strip() if blob else ""
        return self._ask(text, cases, [*map(self._prompt, cases)], paid)

    def _prompt(self, case: Case) -> str:
        files = input_files(case, self._commands.store.read, self._commands.base_commit) if case.files else {}
        shown = [
            f'<file path="{path}">\n{decode(blob.content, path).text}\n</file>'
            for path, blob in files.items()
        ]
        return "\n\n".join([*shown, fill(self._config.template, case)])

    def _choices(self, commit: str, cases: Sequence[Case], paid: Paid) -> dict[str, tuple[Reply, list[str]]]:
        """Like an agent, the model sees each skill's name and description, and none of its body."""
        if not cases:
            return {}
        git = self._commands.store.git
        skills = read_skills(git, commit, list_paths(git, commit))
        skills.sort(key=lambda skill: skill.path != self._config.instructions)
        offered = {skill.name: skill.description for skill in reversed(skills[: MOST_RIVALS + 1])}
        listing = "\n".join(one_line(f"- {name}: {offered[name]}") for name in sorted(offered))
        replies = self._ask(CHOOSING.format(skills=listing), cases, [case.input for case in cases], paid)
        return {case_id: (reply, _named(reply.text, [*offered])) for case_id, reply in replies.items()}

    def _explained(self, case: Case, result: Result, reply: Reply | None) -> Result:
        if result.score >= 1 or reply is None:
            return result
        feedback, failure_class = result.feedback, "silent_failure" if case.answers else result.failure_class
        first_line = plain_answer(reply.text.strip().partition("\n")[0])
        if case.answers and self._labels and first_line not in self._labels:
            feedback, failure_class = f"{feedback} The answer is not one of the labels.", "misunderstanding"
        if reply.truncated and not self._is_capped:
            feedback += " The answer was cut off at `max_tokens`."
        if reply.refused:
            feedback += " The model refused."
        return replace(result, feedback=feedback, failure_class=failure_class)


def _is_matched(case: Case) -> bool:
    return bool(case.answers) and not (case.assertions or case.expectations or case.check)


def _is_about_skills(case: Case) -> bool:
    types = (assertion.type for assertion in leaves(assertions_of(case)))
    return case.should_trigger is not None or "skill-used" in types


def _named(reply: str, names: Sequence[str]) -> list[str]:
    """The skill that the first line names, unless it starts by declining."""
    line = plain_answer(reply.strip().partition("\n")[0])
    if re.match(r"(?:none|no)(?![\w-])", line):
        return []
    return [name for name in names if re.search(rf"(?<![\w-]){re.escape(name.casefold())}(?![\w-])", line)]


def _observation(answer: Reply | None, choice: tuple[Reply, list[str]] | None) -> Observation:
    replies = [*filter(None, [answer, choice and choice[0]])]
    return Observation(
        replies[0].text if replies else "",
        skills=choice[1] if choice else (),
        cost_usd=total_cost(reply.cost_usd for reply in replies),
        seconds=sum(reply.seconds or 0.0 for reply in replies),
    )
