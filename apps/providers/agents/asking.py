"""An agent in the place of a model: it is asked a question, and may only read."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from apps.core.home import data_folder
from apps.providers.agents.running import Task, run_agent
from apps.providers.agents.spec import AgentSpec
from apps.providers.model import Finished, ModelError, Reply, Watcher
from apps.sandbox import Call, Sandbox


@dataclass(frozen=True)
class AgentModel:
    """Each prompt is a new session in an empty folder."""

    spec: AgentSpec
    sandbox: Sandbox
    mounts: Sequence[Path] = ()  # where somebody's own program lies
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    network: bool = False
    hosts: Sequence[str] = ()
    # In place of the empty folder, for a program that is a file of the repository.
    checkout: Callable[[], AbstractContextManager[Call]] | None = None

    def answer(
        self, instructions: str, prompts: Sequence[str], watcher: Watcher, finished: Finished | None = None
    ) -> list[Reply]:
        finished = {} if finished is None else finished
        for index, prompt in enumerate(prompts):
            finished[index] = self._ask(f"{instructions}\n\n{prompt}".strip(), watcher)
        return [finished[index] for index in range(len(prompts))]

    def _ask(self, prompt: str, watcher: Watcher) -> Reply:
        with (self.checkout or self._empty_folder)() as place:
            session = run_agent(self.spec, Task(prompt), self.sandbox, lambda: place, watcher)
        if session.crash:
            raise ModelError(session.crash)
        return Reply(session.record.output, session.cost_usd, seconds=session.seconds)

    @contextmanager
    def _empty_folder(self) -> Iterator[Call]:
        with tempfile.TemporaryDirectory(prefix="overgraft-question-") as folder:
            yield Call(
                [],
                Path(folder).resolve(),
                self.spec.timeout,
                variables=self.variables,
                mounts=self.mounts,
                network=self.network,
                hosts=self.hosts,
                private=[Path.home().resolve(), data_folder()],
            )
