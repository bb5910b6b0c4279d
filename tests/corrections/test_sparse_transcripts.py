"""Transcripts that were trimmed or written by hand, and lack most of their fields."""

import json

import pytest

WORDINGS = ["No, don't use npm.", "Wrong, this repo uses pnpm.", "Stop running npm install."]
SESSION = "22222222-2222-4222-8222-222222222222"


def claude(role, text, number, session):
    row = {"type": role, "uuid": f"u{number}", "message": {"role": role, "content": text}}
    return row | ({"sessionId": session} if session else {})


def codex(role, text, *_):
    return {
        "type": "response_item",
        "payload": {"type": "message", "role": role, "content": [{"text": text}]},
    }


def copilot(role, text, number, _):
    return {"type": f"{role}.message", "id": f"e{number}", "data": {"content": text}}


def write(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def conversation(form, correction, session=None):
    said = ["Add a helper", "Added.", correction, "Fixed.", "Thanks", "Welcome."]
    return [form(("user", "assistant")[n % 2], text, n, session) for n, text in enumerate(said)]


@pytest.mark.parametrize("form", [claude, codex, copilot])
def test_files_of_one_name_without_session_ids_are_separate_conversations(form, evolve, tmp_path, checkout):
    paths = [write(tmp_path / str(n) / "chat.jsonl", conversation(form, WORDINGS[n])) for n in range(3)]
    reports = [evolve(path) for path in paths]
    assert [each.quote for report in reports for each in report.corrections] == WORDINGS
    assert len(reports[-1].drafts) == 1
    assert checkout.read(".omp/self-evolve/.last-run-session") == "unknown-session"
    assert evolve(paths[0], force=True).corrections == []


def test_turns_shared_with_another_conversation_count_towards_the_three(evolve, tmp_path):
    paths = [write(tmp_path / f"{n}.jsonl", conversation(claude, WORDINGS[n], f"s{n}")) for n in range(3)]
    assert [len(evolve(path).corrections) for path in paths] == [1, 1, 1]


def test_a_folder_named_after_the_session_gives_the_marker(evolve, tmp_path, checkout):
    evolve(write(tmp_path / SESSION / "events.jsonl", conversation(copilot, WORDINGS[0])))
    assert checkout.read(".omp/self-evolve/.last-run-session") == SESSION


def test_codex_input_gives_way_to_the_events_that_follow_it(evolve, tmp_path, repository):
    rows = [codex("user", "Injected: don't use npm.")]
    for row in conversation(codex, WORDINGS[0]):
        rows.append(row)
        if row["payload"]["role"] == "user":
            text = row["payload"]["content"][0]["text"]
            rows.append({"type": "event_msg", "payload": {"type": "user_message", "message": text}})
    evolve(write(tmp_path / "rollout.jsonl", rows))
    said = repository.conversations.get().messages.values_list("text", flat=True)
    assert list(said) == ["Add a helper", WORDINGS[0], "Thanks"]
