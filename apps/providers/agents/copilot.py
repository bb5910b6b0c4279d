import json
from pathlib import Path

from apps.providers.agents.program import SKILL_FILE, Access, Launch
from apps.providers.agents.records import Event, Record, Step, Tokens, transcript_events
from apps.providers.agents.spec import AgentSpec
from apps.sandbox import Outcome

GITHUB_KEY, PROVIDER_KEY = "COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"


class Copilot:
    gives_dollars = False

    def launch(self, spec: AgentSpec, access: Access) -> Launch:
        arguments = ["--output-format=json", "--no-ask-user", "--no-auto-update", "--allow-all-tools"]
        arguments += ["--disable-builtin-mcps", f"--secret-env-vars={GITHUB_KEY},{PROVIDER_KEY}"]
        if spec.model:
            arguments.append(f"--model={spec.model}")
        if not access.own_sandbox:
            arguments.append("--allow-all-paths")
        arguments += [f"--plugin-dir={folder}" for folder in access.plugins]
        if not access.writes:
            arguments.append("--available-tools=view,grep,rg,glob")
        else:
            if access.network:
                arguments.append("--allow-all-urls")
            if not access.web:
                arguments.append("--excluded-tools=web_fetch,web_search")
        files = {".copilot/settings.json": json.dumps({"disableAllHooks": True})}
        if (service := spec.service) is None:
            return Launch(arguments, keys={GITHUB_KEY: access.connection.key}, files=files)
        settings = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": access.connection.url,
            "COPILOT_PROVIDER_TYPE": service.api,
        }
        return Launch(arguments, settings, {PROVIDER_KEY: access.connection.key}, files)

    def read(self, event: Event, record: Record) -> None:
        data = event["data"]
        match event["type"].text:
            case "assistant.message":
                record.say(data["content"].text)
                if data["content"].text and not event["agentId"].text:
                    record.output = data["content"].text
            case "assistant.reasoning":
                record.think(data["content"].text)
            case "tool.execution_start":
                text = data["arguments"]["skill"].text or data["arguments"].shown
                tool = data["toolName"].text
                record.add(data["toolCallId"].text, Step(tool, text, is_command=tool == "bash"))
            case "tool.execution_complete" if step := record.steps.get(data["toolCallId"].text):
                step.result = data["result"]["content"].text or data["error"]["message"].text
                step.failed = not data["success"].value or bool(data["shellExecution"]["exitCode"].value)
                if not step.failed and step.tool == "skill":
                    record.invoke(step.text)
                elif not step.failed and step.tool == "view" and (found := SKILL_FILE.search(step.text)):
                    record.invoke(found[1])
            case "session.error":
                record.error, record.status = data["message"].text, data["statusCode"].count
            case "result":
                record.succeeded = event["exitCode"].value == 0

    def read_transcripts(self, home: Path, record: Record) -> None:
        for event in transcript_events(home, ".copilot/session-state/*/events.jsonl"):
            if event["type"].text == "session.usage_record":
                usage = event["data"]["usage"]
                record.tokens[event["id"].text] = Tokens(
                    usage["model"].text,
                    usage["inputTokens"].count,
                    usage["outputTokens"].count,
                    usage["cacheReadTokens"].count,
                    usage["cacheWriteTokens"].count,
                )

    def finish(self, outcome: Outcome, record: Record) -> None:
        """Its final record has said all."""
