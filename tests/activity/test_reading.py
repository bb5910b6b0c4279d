import gzip
import json
from dataclasses import replace

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from apps.activity.transcripts import lines, preview
from apps.activity.transcripts.words import own_words
from apps.core.errors import InputError
from tests.activity.transcripts import AGENTS, START, Claude, Turn, records, write_transcript

TURNS = [
    Turn("Add a café page", reply="Added.", edits=["pages/cafe.py"], skills=["tidy"], failing=["make"]),
    Turn("wait, not there", kind="queued"),
    Turn("stop, undo that", kind="interruption"),
]


def save(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def batch_of(path):
    (batch,) = preview.read(path).batches
    return batch


def claude():
    writer = Claude("s", "/srv/shop", START)
    writer.open()
    return writer


@pytest.mark.parametrize("agent", AGENTS)
def test_every_format_gives_the_same_messages_and_context(tmp_path, agent):
    batch = batch_of(write_transcript(tmp_path / "misleading.txt", agent, TURNS))
    first, second, _ = batch.messages
    assert batch.agent == agent
    assert [(said.text, said.kind) for said in batch.messages] == [(turn.text, turn.kind) for turn in TURNS]
    assert not first.agent_acted
    assert (second.agent_acted, second.agent_said, second.edited) == (True, "Added.", ["pages/cafe.py"])
    assert [done.name for done in batch.actions if done.kind == "skill"] == ["tidy"]
    assert [done.detail for done in batch.actions if done.kind == "failure"] == ["It broke."]


@pytest.mark.parametrize("agent", ["claude", "copilot"])
def test_feedback_on_a_rejected_call_is_one_message_and_no_failure(tmp_path, agent):
    batch = batch_of(write_transcript(tmp_path / "t", agent, ["Go", Turn("use tabs", kind="feedback")]))
    assert [said.kind for said in batch.messages] == ["typed", "feedback"]
    assert [done.kind for done in batch.actions] == ["tool", "rejection"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("/loop don't stop until green", ""),
        ("<system-reminder>Don't reuse output</system-reminder>", ""),
        ("<ide_selection>x = 1</ide_selection>\nno, the other one", "no, the other one"),
        ("<bash-stdout>wrong</bash-stdout><bash-stderr></bash-stderr>", ""),
        ("# Context from my IDE setup:\nx\n## My request for Codex:\nundo it", "undo it"),
        ("/etc/hosts is wrong, use 127.0.0.1", None),
        ("/health is the wrong route", None),
        ("<div> is wrong here, and so is <system-reminder>", None),
    ],
)
def test_only_the_persons_own_words_count(text, words):
    assert own_words(text) == (text if words is None else words)


def test_a_skill_call_and_a_typed_skill_count_and_a_built_in_command_does_not(tmp_path):
    writer = claude()
    writer.skill("x")
    writer.user("<command-message>x</command-message>\n<command-name>/x</command-name>")
    writer.user([{"type": "text", "text": "Base directory for this skill: /x"}], isMeta=True)
    writer.user("<command-name>/compact</command-name>\n<command-message>compact</command-message>")
    batch = batch_of(save(tmp_path / "t", writer.rows))
    assert [done[4:] for done in batch.actions if done.kind == "skill"] == [("x", "agent"), ("x", "user")]
    assert batch.messages == []


def test_a_sub_agents_prompts_are_not_messages(tmp_path):
    rows = [{**row, "isSidechain": True} for row in records("claude", ["No, do not edit"])]
    assert batch_of(save(tmp_path / "claude", rows)).messages == []
    rows = [{**row, "agentId": "helper"} for row in records("copilot", ["No, do not edit"])]
    assert batch_of(save(tmp_path / "copilot", rows)).messages == []


def test_an_older_codex_rollout_is_read_from_its_events_and_raw_calls(tmp_path):
    usage = {"input_tokens": 70, "output_tokens": 5}
    count = {"type": "token_count", "info": {"total_token_usage": usage, "last_token_usage": usage}}
    call = {
        "type": "function_call",
        "name": "shell",
        "call_id": "c",
        "arguments": '{"command": ["make", "all"]}',
    }
    payloads = [
        ("session_meta", {"id": "old", "cwd": "/srv/shop"}),
        ("event_msg", {"type": "user_message", "message": "Build it"}),
        ("response_item", call),
        (
            "response_item",
            {"type": "function_call_output", "call_id": "c", "output": "Exit code: 2\nOutput:\nno rule"},
        ),
        (
            "response_item",
            {"type": "custom_tool_call", "name": "apply_patch", "input": "*** Add File: Makefile"},
        ),
        ("event_msg", count),
        ("event_msg", count),
        ("event_msg", {"type": "agent_message", "message": "Built."}),
        ("event_msg", {"type": "user_message", "message": "wrong target"}),
    ]
    batch = batch_of(save(tmp_path / "t", [{"type": kind, "payload": payload} for kind, payload in payloads]))
    last = batch.messages[1]
    assert (last.agent_said, last.commands, last.edited) == ("Built.", ["make all"], ["Makefile"])
    assert [done.detail for done in batch.actions if done.kind == "failure"] == ["no rule"]
    assert [call.input_tokens for call in batch.calls] == [70]


@pytest.mark.parametrize("agent", AGENTS)
def test_bad_lines_are_counted_and_the_rest_is_read(tmp_path, agent):
    path = write_transcript(tmp_path / "t", agent, TURNS)
    clean = path.read_text().splitlines()
    broken = [
        '{"type": "invented-later"}',
        *clean[:3],
        '{"type": "user", "mess',
        'age": 1}',
        "",
        *clean[3:],
        '{"ty',
    ]
    path.write_text("\n".join(broken))
    found = preview.read(path)
    assert ([said.text for said in found.batches[0].messages], found.bad_lines) == (
        [t.text for t in TURNS],
        3,
    )


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "unmarked utf-16": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zst in two frames": lambda text: b"".join(
        zstandard.compress(part.encode()) for part in (text[:99], text[99:])
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_gives_the_same_however_it_was_saved(tmp_path, form):
    path = write_transcript(tmp_path / "t", "codex", TURNS)
    expected = preview.read(path)
    path.write_bytes(SAVED_AS[form](path.read_text()))
    assert preview.read(path) == expected


def test_half_an_emoji_and_a_nul_do_not_lose_the_message(tmp_path):
    path = save(tmp_path / "t", records("claude", ["no \ud83d\0 way"]))
    assert batch_of(path).messages[0].text == "no ?\ufffd way"


def test_a_line_over_the_limit_is_one_bad_line(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LINE_LIMIT", 1000)
    found = preview.read(write_transcript(tmp_path / "t", "claude", ["one", "x" * 5000, "two"]))
    assert ([said.text for said in found.batches[0].messages], found.bad_lines) == (["one", "two"], 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"a": 1}\n', "not a transcript"),
        (b"\x89PNG\0", "not a transcript"),
        (b"\x1f\x8bxx", "cannot be read"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        preview.read(tmp_path / "t")


ODD = st.sampled_from(
    [None, True, -1, 10**30, 1.5, "", "\ud800", [], [1], ["a"], [{}], {}, {"text": 1}, {"a": []}]
)


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


@given(st.sampled_from(AGENTS), st.data())
def test_a_field_of_the_wrong_type_costs_no_later_message(tmp_path_factory, agent, data):
    rows = records(agent, [*TURNS, replace(TURNS[0], text="no", kind="feedback")], session="s")
    for node, key in data.draw(st.lists(st.sampled_from(list(places(rows))[len(rows[0]) :]), max_size=8)):
        node[key] = data.draw(ODD)
    rows += records(agent, ["the last words"], session="later")
    found = preview.read(save(tmp_path_factory.getbasetemp() / "odd.jsonl", rows))
    assert found.batches[-1].messages[-1].text == "the last words"
    assert json.dumps(preview.as_json(found))
