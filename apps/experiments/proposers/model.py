"""A model reads the failures and answers with find-and-replace edits."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from apps.core.numbers import total_cost
from apps.core.text import storable, unix_newlines
from apps.experiments.proposers.base import Brief, Idea
from apps.experiments.proposers.command import described
from apps.experiments.proposers.patches import PatchError, apply_edits, find_answer
from apps.experiments.proposers.prompt import INSTRUCTIONS, prompt_for
from apps.providers.model import ModelError, ModelSpec, Reply, Watcher
from apps.providers.registry import open_model
from apps.repos.objects import Blob
from apps.targets.schema import Target

TRIES = 2


@dataclass(frozen=True)
class ModelProposer:
    spec: ModelSpec
    target: Target
    watcher: Watcher

    def propose(self, brief: Brief) -> Idea:
        return ask_for_edits("model", self._ask, brief, self.target)

    def _ask(self, prompt: str) -> Reply:
        return open_model(self.spec, self.watcher).answer(INSTRUCTIONS, [prompt], self.watcher)[0]


def ask_for_edits(proposer: str, ask: Callable[[str], Reply], brief: Brief, target: Target) -> Idea:
    """A reply that cannot be used is answered once, with its fault."""
    texts = {path: unix_newlines(decoded.text) for path, decoded in brief.texts().items()}
    prompt, fault, replies = prompt_for(brief, texts, target), "", []
    for _ in range(TRIES):
        retry = f"\n\nYour last reply could not be used: {fault}. Reply again." if fault else ""
        try:
            replies.append(ask(prompt + retry))
            answer = find_answer(replies[-1].text)
            edited = apply_edits(texts, answer["edits"])
        except ModelError as error:
            idea = Idea(proposer, crash=str(error))
            break
        except PatchError as error:
            fault = "it was cut off at `max_tokens`" if replies[-1].truncated else str(error)
            fault = "the model declined to answer" if replies[-1].refused else fault
            idea = Idea(proposer, crash=f"The proposer's reply could not be used: {fault}.")
            continue
        changes: dict[str, Blob | None] = {}
        for path, text in edited.items():
            changes |= brief.rewritten(path, text) if path in texts else {path: Blob(text.encode())}
        idea = replace(described(proposer, answer), changes=changes)
        break
    log = storable("\n\n".join(reply.text for reply in replies))
    return replace(idea, cost_usd=total_cost(reply.cost_usd for reply in replies), log=log)
