"""What a person should know before a run spends money on an agent."""

from collections.abc import Iterator, Sequence

from apps.agentfiles.places import CLAUDE, CODEX, COPILOT, classify
from apps.cases.case import Case
from apps.providers.agents.credentials import credential_for
from apps.providers.agents.installed import find_program
from apps.providers.model import ModelError
from apps.targets.schema import Target

READERS = {"claude": CLAUDE, "codex": CODEX, "copilot": COPILOT}


def agent_warnings(
    target: Target, cases: Sequence[Case], editable: Sequence[str], sandbox: str
) -> Iterator[str]:
    """No more than warnings, because the worker that runs the agent may be another machine."""
    for spec in dict.fromkeys(target.agents.values()):
        try:
            find_program(spec, sandbox)
            if not spec.login:  # which is not read before it is trusted
                credential_for(spec)
        except ModelError as error:
            yield str(error)
    if (subject := target.evaluator.agent_spec) is None:
        return
    for path in editable:
        classification = classify(path)
        is_foreign = (
            classification
            and classification.kind == "instructions"
            and READERS[subject.name] not in classification.agents
        )
        if is_foreign and path != target.evaluator.instructions:
            yield f"{subject.title} may not read {path}. To make sure, name it in `evaluator.instructions`."
    if subject.name == "codex" and any(case.should_trigger is not None for case in cases):
        yield (
            "Current versions of Codex choose skills without seeing their descriptions, unless "
            ".codex/config.toml sets `omit_skill_descriptions = false` under [features]."
        )
