"""Checked against what each run was given and what the programs themselves reported."""

import json

import pytest

from apps.activity import services
from apps.activity.hooks import receiving, tokens
from apps.activity.hooks.events import summarise
from apps.activity.models import HookEvent

FOLDERS = {"claude": "claude-code", "codex": "codex", "copilot": "copilot"}
MAIN = {"claude": "1111", "codex": "01a2ac2a-7c51", "copilot": "2222"}


def read_all(repository, samples, agent):
    files = sorted((samples / FOLDERS[agent] / "transcripts").glob("*/**/*.jsonl"), key=str)
    for file in files:
        (conversation,) = services.import_transcript(repository, file)
        assert (conversation.agent, services.bad_lines(conversation)) == (agent, 0)
    return repository.conversations


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("agent", FOLDERS)
def test_the_headless_messages_are_exactly_the_prompts_that_were_run(repository, samples, agent):
    conversations = read_all(repository, samples, agent).exclude(session_id__regex="^(3333|4444)")
    said = sorted(conversations.values_list("messages__text", flat=True))
    runs = rows(samples / FOLDERS[agent] / "runs.jsonl")
    given = [word for run in runs for word in (*run["argv"], run.get("stdin")) if word in said]
    commands = [run for run in runs if any(word.startswith(("/compact", "/house")) for word in run["argv"])]
    assert said == sorted(given)
    assert len(said) == len(runs) - len(commands)


@pytest.mark.parametrize(("agent", "skills"), [("claude", 2), ("codex", 2), ("copilot", 1)])
def test_the_main_conversation_has_its_context_skills_and_failures(repository, samples, agent, skills):
    main = read_all(repository, samples, agent).get(session_id__startswith=MAIN[agent])
    correction = main.messages.get(position=2)
    assert (correction.text, correction.agent_said) == ("no, use single quotes instead", "Added greet().")
    assert (correction.edited, main.cwd, main.branch) == (["app.py"], "/home/dev/shop", "main")
    assert main.messages.last().kind == "interruption"
    assert [action.name for action in main.actions.filter(kind="skill")] == ["house-style"] * skills
    assert main.actions.filter(kind="failure").count() == 2
    assert not main.actions.filter(kind="rejection").exists()  # a rule denied it, not a person


@pytest.mark.parametrize(("agent", "session"), [("claude", "3333"), ("copilot", "4444")])
def test_interactive_feedback_and_mid_turn_text_are_one_message_each(repository, samples, agent, session):
    conversation = read_all(repository, samples, agent).get(session_id__startswith=session)
    special = conversation.messages.filter(kind__in=("feedback", "queued")).values_list("kind", "text")
    assert list(special) == [
        ("feedback", "no, use single quotes instead"),
        ("queued", "wait, don't touch the tests"),
    ]
    assert conversation.messages.count() == (5 if agent == "claude" else 4)
    assert conversation.actions.get(kind="skill").detail == "user"


def test_tokens_agree_with_the_programs_own_totals(repository, samples):
    (codex,) = services.import_transcript(repository, next(samples.glob("codex/**/*01a2ac2a-bfc4*.jsonl")))
    reported = rows(samples / "codex/headless/13-classic-correction.jsonl")[-1]["usage"]
    assert (codex.input_tokens, codex.output_tokens) == (reported["input_tokens"], reported["output_tokens"])

    claude = read_all(repository, samples, "claude").get(session_id__startswith="1111")
    # Its own total is 18,000 uncached and 900 out, with two calls that leave no row.
    assert (claude.input_tokens, claude.cached_tokens, claude.output_tokens) == (16 * 1300, 16 * 200, 16 * 50)


@pytest.mark.parametrize("agent", FOLDERS)
def test_every_hook_payload_is_recognised_without_being_told_its_agent_or_event(repository, samples, agent):
    token = tokens.find(tokens.issue(repository, "tester"))
    logged = [row for file in (samples / FOLDERS[agent]).glob("hooks*.jsonl") for row in rows(file)]
    events = [summarise(row["payload"]) for row in logged]
    spelling = {"userpromptsubmitted": "userpromptsubmit", "agentstop": "stop"}
    for row, event in zip(logged, events, strict=True):
        name = (row.get("configured_as") or row["path"].removeprefix("/hook/")).lower()
        assert (event["agent"], event["name"].lower()) == (agent, spelling.get(name, name))
        assert event["transcript"].endswith(".jsonl") == (name == "sessionend")
    assert receiving.receive(token, events) == 0
    stored = HookEvent.objects.all()
    assert stored.filter(name="PostToolUse", detail="app.py").exists()
    assert not stored.filter(detail__startswith="SUBTASK", automatic=False).exists()
    if agent == "copilot":  # each of these was configured twice, in both spellings
        prompts = [row for row in logged if row["configured_as"] == "userPromptSubmitted"]
        assert stored.filter(name="UserPromptSubmit").count() == len(prompts)


def test_copilots_failed_command_is_a_failure_in_both_spellings_of_its_hook(samples):
    events = [summarise(row["payload"]) for row in rows(samples / "copilot/hooks.jsonl")]
    commands = [each for each in events if (each["name"], each["tool"].lower()) == ("PostToolUse", "bash")]

    assert {(each["tool"], each["detail"]) for each in commands if each["failed"]} == {
        ("bash", "ls build"),
        ("Bash", "ls build"),
    }
