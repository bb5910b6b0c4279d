"""Any program as the agent. It takes the task on stdin, and may report what it ran and spent on stdout."""

from pathlib import Path

from apps.providers.agents.program import Access, Launch, skills_read_by
from apps.providers.agents.records import Event, Record, Step
from apps.providers.agents.spec import AgentSpec
from apps.sandbox import Outcome

KEY_VARIABLE = "OVERGRAFT_API_KEY"
# Besides our own name, those that the SDKs of OpenAI, Anthropic and Google and LiteLLM read by themselves.
ADDRESS_VARIABLES = (
    "OVERGRAFT_BASE_URL",
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "ANTHROPIC_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
)
LONGEST_ANSWER = 16_000_000


class Command:
    gives_dollars = True

    def launch(self, spec: AgentSpec, access: Access) -> Launch:
        settings = {"OVERGRAFT_MODEL": spec.model} if spec.model else {}
        keys = {}
        if access.connection.url:
            settings |= dict.fromkeys(ADDRESS_VARIABLES, access.connection.url)
            keys = dict.fromkeys([KEY_VARIABLE, spec.api_key_env or KEY_VARIABLE], access.connection.key)
        return Launch(spec.command[1:], settings, keys)

    def read(self, event: Event, record: Record) -> None:
        keys = dict(event.items())
        if "ran" not in keys and "cost_usd" not in keys:
            record.answer_size += len(event.line) + 1
            if record.answer_size <= LONGEST_ANSWER:
                record.answer_lines.append(event.line.removesuffix("\r"))
            else:
                record.cut_off(
                    f"printed more than an answer may hold, which is {LONGEST_ANSWER:,} characters"
                )
            return
        if ran := event["ran"].text:
            failed = bool(event["exit_code"].value)
            record.add("", Step("shell", ran, event["output"].text, failed, is_command=True))
            for name in [] if failed else skills_read_by(ran):
                record.invoke(name)
        if "cost_usd" in keys:
            cost = event["cost_usd"].amount
            record.has_unknown_cost |= cost is None
            record.dollars = (record.dollars or 0) + (cost or 0)

    def read_transcripts(self, home: Path, record: Record) -> None:
        """It has none."""

    def finish(self, outcome: Outcome, record: Record) -> None:
        record.output = "\n".join(record.answer_lines).strip()
        record.answer_lines.clear()
        record.say(record.output)
        record.succeeded = not outcome.status and not outcome.timed_out
        if record.has_gap or outcome.timed_out or record.has_unknown_cost:
            record.dollars = None
