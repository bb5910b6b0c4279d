"""The keys of overgraft.yaml. docs/configuration.md explains each."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from apps.cases.case import CasesFile
from apps.core.errors import InputError
from apps.providers.agents.spec import AgentName, AgentSpec
from apps.providers.model import DEFAULT_CONCURRENCY, DEFAULT_OUTAGE_MINUTES, ModelSpec
from apps.targets.values import (
    Command,
    Count,
    Image,
    Listed,
    Lowered,
    ModelName,
    Noisy,
    Number,
    Path,
    Patterns,
    Positive,
    Text,
    Texts,
    Url,
    Variable,
)

CONFIG_PATH = "overgraft.yaml"
AGENT_KEYS = ("agent", "model", "base_url", "api_key_env", "login")  # which one runs, and how it signs in
MOST_CONCURRENCY = 256


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


class Participant(Section):
    """What evaluators and proposers share: each is a command, a model or an agent."""

    command: Command = []
    timeout: Annotated[Number, Field(gt=0)] = 600
    agent: Annotated[AgentName, Lowered] | None = None
    login: bool = False
    model: ModelName | None = None
    base_url: Url | None = None
    api_key_env: Variable | None = None
    temperature: Number | None = None
    max_tokens: Positive | None = None
    concurrency: Annotated[Count, Field(gt=0, le=MOST_CONCURRENCY)] | None = None
    outage_minutes: Number = DEFAULT_OUTAGE_MINUTES

    @model_validator(mode="after")
    def _agent_settings(self) -> Self:
        if self.login and (not self.agent or self.base_url or self.api_key_env):
            raise ValueError("`login` is for an `agent` with neither `base_url` nor `api_key_env`")
        if self.agent and (self.temperature is not None or self.max_tokens):
            raise ValueError("an agent chooses its own `temperature` and `max_tokens`")
        if self.agent == "copilot" and self.base_url and not self.model:
            raise ValueError("with a `base_url`, Copilot CLI needs a `model`")
        return self

    @property
    def agent_spec(self) -> AgentSpec | None:
        if self.agent is None:
            return None
        return AgentSpec(
            self.agent,
            self.model,
            self.base_url,
            self.api_key_env,
            self.login,
            self.timeout,
            self.outage_minutes,
        )

    @property
    def spec(self) -> ModelSpec | None:
        if self.model is None or self.agent:
            return None
        return ModelSpec(
            self.model,
            self.base_url,
            self.api_key_env,
            self.temperature,
            self.max_tokens,
            self.timeout,
            self.concurrency or DEFAULT_CONCURRENCY,
            self.outage_minutes,
        )

    @property
    def is_embedded(self) -> bool:
        return (self.model or "").startswith("local:")


class EvaluatorConfig(Participant):
    batch_size: Positive = 20
    noisy: Noisy = "auto"
    metric: Text | None = None
    instructions: Path | None = None
    template: Text = "{input}"

    @property
    def may_be_noisy(self) -> bool:
        """Whether a run has to find out. The embedded model decodes greedily."""
        return self.noisy == "auto" and not self.is_embedded

    @model_validator(mode="before")
    @classmethod
    def _agents_take_one_case(cls, data: Any) -> Any:
        """Each trial is slow and dear, so each is stored as soon as it is paid for."""
        is_open = isinstance(data, dict) and data.get("agent") and data.get("batch_size") is None
        return {**data, "batch_size": 1} if is_open else data

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.command) == bool(self.agent or self.model):
            raise ValueError("give either `command` or `model`, or an `agent`")
        if self.spec and not self.instructions:
            raise ValueError("a model needs `instructions`, the file that steers it")
        return self


class ProposerConfig(Participant):
    builtin: Annotated[list[Literal["examples", "prune"]], Listed] = []

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.command, self.agent or self.model, self.builtin))) != 1:
            raise ValueError("give exactly one of `command`, `model`, `agent` and `builtin`")
        if self.is_embedded:
            raise ValueError(
                "the embedded model is too weak to propose edits. Use `builtin: [examples, prune]`"
            )
        return self


class JudgeConfig(Participant):
    """The model that grades answers, drafts cases and advises the tree search."""

    @model_validator(mode="after")
    def _hosted_model(self) -> Self:
        if self.command or not self.spec or self.is_embedded:
            raise ValueError("give a hosted `model`, such as anthropic:NAME or openai:NAME")
        return self


class TreeConfig(Section):
    drafts: Annotated[Count, Field(gt=0, le=100)] = 3
    debug_probability: Annotated[Number, Field(le=1)] = 0.5
    debug_depth: Annotated[Count, Field(le=100)] = 3


class Budget(Section):
    experiments: Count | None = None
    trials: Count | None = None
    usd: Number | None = None
    minutes: Number | None = None


class Conversions(Section):
    """What the user's git does to files beyond the commit's own .gitattributes. A run freezes it."""

    autocrlf: str = "false"
    eol: str = "native"
    global_attributes: str = ""
    local_attributes: str = ""  # .git/info/attributes
    mounted: list[str] = []  # filtered files and submodules, whose content comes through `mounts`


class Target(Section):
    goal: Text = ""
    editable: Patterns = []
    fixed: Patterns = []
    edit_frontmatter: Texts = []
    edit_body: bool = True  # of a SKILL.md
    standards: Annotated[list[Path], Listed] = []
    cases: Path | None = None
    holdout: Annotated[Number, Field(lt=1)] = 0.3
    direction: Annotated[Literal["maximize", "minimize"], Lowered] = "maximize"
    evaluator: EvaluatorConfig
    proposer: ProposerConfig | None = None
    judge: JudgeConfig | None = None
    strategy: Annotated[Literal["climb", "tree"], Lowered] = "climb"
    tree: TreeConfig = TreeConfig()
    margin: Annotated[Number, Field(gt=0)] | None = None
    budget: Budget = Budget()
    sandbox: Annotated[Literal["auto", "bubblewrap", "worktree", "docker", "podman", "e2b"], Lowered] = "auto"
    image: Image = ""
    setup: Command = []
    env: Annotated[list[Variable], Listed] = []
    mounts: Texts = []
    network: bool = False
    checks: list[list[str]] = []  # not a key of the file: the commands that its cases hold
    conversions: Conversions = Conversions()  # nor is this

    @property
    def cases_file(self) -> CasesFile:
        if self.cases is None:
            raise InputError(
                "this target has no `cases`. Name a file, such as evals/cases.jsonl.", CONFIG_PATH
            )
        return CasesFile(self.cases, None if self.evaluator.command else self.evaluator.template)

    @property
    def minimize(self) -> bool:
        return self.direction == "minimize"

    @property
    def agents(self) -> dict[str, AgentSpec]:
        roles = {"evaluator": self.evaluator, "proposer": self.proposer}
        return {role: each.agent_spec for role, each in roles.items() if each and each.agent_spec}

    @property
    def needs_sandbox(self) -> bool:
        return bool(self.commands or self.agents or self.checks)

    @property
    def commands(self) -> dict[str, list[str]]:
        roles = {
            "evaluator": self.evaluator.command,
            "proposer": self.proposer.command if self.proposer else [],
            "setup": self.setup,
        }
        return {role: command for role, command in roles.items() if command}
