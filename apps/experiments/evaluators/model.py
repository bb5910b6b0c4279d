"""A model as the subject: it reads the instructions and answers each case."""

from collections.abc import Sequence
from dataclasses import replace

from apps.agentfiles.frontmatter import split_frontmatter
from apps.core.errors import InputError
from apps.core.text import decode, shorten, storable, unix_newlines
from apps.experiments.cases.case import Case
from apps.experiments.cases.template import fill
from apps.experiments.config.schema import EvaluatorConfig
from apps.experiments.evaluators.base import Batch, Request
from apps.experiments.evaluators.protocol import TEXT_LIMIT
from apps.experiments.rules.results import Result
from apps.experiments.workspace.store import Store
from apps.providers.model import Model, ModelError, ModelSpec, Reply, Watcher
from apps.providers.registry import open_model

DECORATION_TOKENS = 4


class ModelEvaluator:
    def __init__(
        self, config: EvaluatorConfig, spec: ModelSpec, store: Store, cases: Sequence[Case], watcher: Watcher
    ) -> None:
        if config.is_embedded and not spec.max_tokens:
            # A longer reply cannot be right, and on a CPU each token is slow. A token is a byte or more.
            longest = max(len(answer.encode()) for case in cases for answer in case.answers)
            spec = replace(spec, max_tokens=longest + DECORATION_TOKENS)
        self._config, self._spec, self._store, self._watcher = config, spec, store, watcher
        # From search cases alone: this shapes feedback, which the proposer reads.
        answers = [plain_answer(answer) for case in cases if not case.held_out for answer in case.answers]
        self._labels = set(answers) if len(set(answers)) <= len(answers) / 2 else set()
        self._model: Model | None = None

    def prepare(self, commit: str) -> None:
        self._open()

    def evaluate(self, commit: str, requests: Sequence[Request]) -> Batch:
        cases = [request.case for request in requests]
        prompts = [fill(self._config.template, case) for case in cases]
        try:
            replies = self._open().answer(self._instructions(commit), prompts, self._watcher)
        except (ModelError, InputError) as error:
            return Batch(crash=str(error))
        return Batch([self._graded(case, reply) for case, reply in zip(cases, replies, strict=True)])

    def _open(self) -> Model:
        self._model = self._model or open_model(self._spec, self._watcher)
        return self._model

    def _instructions(self, commit: str) -> str:
        path = self._config.instructions or ""
        blob = self._store.read(commit, [path]).get(path)
        return split_frontmatter(unix_newlines(decode(blob.content, path).text)).body.strip() if blob else ""

    def _graded(self, case: Case, reply: Reply) -> Result:
        output = storable(shorten(reply.text.strip(), TEXT_LIMIT))
        whole, first_line = plain_answer(reply.text), plain_answer(reply.text.strip().partition("\n")[0])
        if {whole, first_line} & {*map(plain_answer, case.answers)}:
            return Result(case.id, 1.0, output, cost_usd=reply.cost_usd)
        feedback, failure_class = storable(f"Expected {' or '.join(case.answers)}."), "silent_failure"
        if self._labels and first_line not in self._labels:
            feedback, failure_class = f"{feedback} The answer is not one of the labels.", "misunderstanding"
        if reply.truncated and (self._config.max_tokens or not self._config.is_embedded):
            feedback += " The answer was cut off at `max_tokens`."
        return Result(case.id, 0.0, output, feedback, failure_class, reply.cost_usd)


def plain_answer(text: str) -> str:
    """Letter case, quotes, emphasis and a closing full stop do not make an answer wrong."""
    words = " ".join(text.casefold().split())
    return words.lstrip("\"'`*“‘ ").rstrip("\"'`*”’ .!,;:") or words
