import json
import os
import shutil
import time
from datetime import timedelta

import pytest
import zstandard
from django.apps import apps
from django.utils import timezone

from apps.activity import duties, services, signals
from apps.activity.models import Action, Message, OptIn, Transcript
from apps.activity.transcripts import reading
from apps.activity.work import submit_folders
from apps.core.errors import InputError
from tests.activity.transcripts import AGENTS, START, Claude, Turn, home_path, records, write_transcript
from tests.repositories import Checkout

TURNS = [Turn("Add a page", reply="Added.", edits=["a.py"], failing=["make"]), "no, a modal", "thanks"]


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def from_folders(repository):
    return {each.session_id for each in services.import_agent_folders(repository, lambda: None)}


def stored(conversation):
    fields = ("key", "position", "kind", "text", "agent_said", "edited")
    actions = conversation.actions.order_by("pk").values_list("key", "name")
    return list(conversation.messages.values_list(*fields)), list(actions), conversation.tokens


@pytest.mark.parametrize("agent", AGENTS)
def test_reading_a_file_as_it_grows_gives_what_one_reading_gives(repository, tmp_path, agent):
    whole = write_transcript(tmp_path / "whole", agent, TURNS)
    expected = stored(*services.import_transcript(repository, whole))
    services.delete_all(repository, "tester")
    content, growing = whole.read_bytes(), tmp_path / "growing"
    for size in (*range(len(content) // 3, len(content), 211), len(content)):
        growing.write_bytes(content[:size])
        found = services.import_transcript(repository, growing)
    assert (stored(*found), services.bad_lines(*found)) == (expected, 0)


def test_only_what_was_appended_is_read(repository, tmp_path, monkeypatch):
    path = write_transcript(tmp_path / "t", "claude", ["again"] * 50, session="s")
    services.import_transcript(repository, path)
    write_transcript(path, "claude", ["again"] * 51, session="s")
    parsed, parse = [], reading.parse
    monkeypatch.setattr(reading, "parse", lambda line: parsed.append(line) or parse(line))
    assert services.import_transcript(repository, path)[0].turns == 51
    assert len(parsed) < 10


@pytest.mark.parametrize("agent", AGENTS)
def test_the_same_file_or_a_copy_adds_nothing(repository, tmp_path, agent):
    path = write_transcript(tmp_path / "t", agent, TURNS)
    (first,) = services.import_transcript(repository, path)
    before = stored(first)
    for again in (path, shutil.copyfile(path, tmp_path / "copy")):
        assert services.import_transcript(repository, tmp_path / again) == [first]
    assert stored(repository.conversations.get()) == before


def test_a_path_that_now_holds_another_conversation_gives_only_that(repository, tmp_path):
    for session in ("one", "two"):
        path = write_transcript(tmp_path / "t", "claude", [session] * len(session * 2), session=session)
        assert [each.session_id for each in services.import_transcript(repository, path)] == [session]


def test_rows_that_a_fork_copied_are_not_counted_again(repository, home):
    original = records("claude", TURNS, session="parent", cwd=repository.path)
    later = records("claude", ["try again"], session="fork", start=START + timedelta(hours=1))
    folder = home_path(home, "claude", "x").parent
    folder.mkdir(parents=True)
    (folder / "parent.jsonl").write_text(as_lines(original))
    (folder / "fork.jsonl").write_text(
        as_lines([{**row, "sessionId": "fork"} for row in original[-4:]] + later)
    )
    services.opt_in(repository, "tester")
    parent, fork = services.import_agent_folders(repository, lambda: None)
    assert (parent.turns, fork.turns, fork.output_tokens) == (3, 1, 10)


def test_rows_of_one_reply_count_its_last_usage_even_across_readings(repository, tmp_path):
    writer = Claude("s", "/srv/shop", START)
    writer.open()
    for tokens in (9, 9, 159):
        writer.row("assistant", message={"id": "m", "content": [], "usage": {"output_tokens": tokens}})
        (tmp_path / "t").write_text(as_lines(writer.rows))
        (conversation,) = services.import_transcript(repository, tmp_path / "t")
    assert conversation.output_tokens == 159


@pytest.mark.parametrize("agent", AGENTS)
def test_no_secret_reaches_any_table(repository, tmp_path, agent):
    secret = "ghp_" + "Zq7" * 12
    turn = Turn(f"use {secret}", reply=f"Using {secret}", commands=[f"echo {secret}"], edits=[secret])
    services.import_transcript(repository, write_transcript(tmp_path / "t", agent, [turn, turn]))
    dump = str([list(model._base_manager.values_list()) for model in apps.get_models()])
    assert "use [secret]" in dump
    assert "Zq7" not in dump


def test_folders_are_not_read_before_opting_in(repository, home):
    write_transcript(home_path(home, "claude", "s"), "claude", TURNS, cwd=repository.path)
    assert from_folders(repository) == set()
    assert not Transcript.objects.exists()


def test_folders_are_matched_by_recorded_cwd_with_worktrees(repository, checkout, home, data_folder):
    root = checkout.root
    for name in ("tree", "pruned"):
        checkout.git("worktree", "add", "--quiet", f"../{name}")
    shutil.rmtree(root.parent / "pruned")
    Checkout.create(root / "vendored", {"a": "a"})
    mine = {
        "root": root,
        "inner": root / "wt",
        "tree": root.parent / "tree/src",
        "gone": root.parent / "pruned",
    }
    others = {"sibling": f"{root}-wt", "nested": root / "vendored", "own": data_folder / "work/1/trial"}
    for agent in AGENTS:
        for name, cwd in (mine | others).items():
            write_transcript(home_path(home, agent, name), agent, TURNS, cwd=cwd, session=f"{agent}-{name}")
    services.opt_in(repository, "tester")
    assert from_folders(repository) == {f"{agent}-{name}" for agent in AGENTS for name in mine}


def test_a_rollout_compressed_later_is_read_and_adds_nothing(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / ".codex"))
    path = write_transcript(
        home_path(tmp_path, "codex", "s"), "codex", TURNS, cwd=repository.path, session="s"
    )
    services.opt_in(repository, "tester")
    from_folders(repository)
    path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(path.read_bytes()))
    path.unlink()
    assert (from_folders(repository), Message.objects.count()) == ({"s"}, 3)


def test_overgrafts_own_run_is_refused_even_when_named(repository, tmp_path, data_folder):
    path = write_transcript(tmp_path / "t", "claude", TURNS, cwd=data_folder / "work/1/trial")
    with pytest.raises(InputError, match="own runs"):
        services.import_transcript(repository, path)


def test_a_deleted_conversation_returns_only_when_its_file_is_named(repository, home):
    path = write_transcript(home_path(home, "codex", "s"), "codex", TURNS, cwd=repository.path, session="s")
    services.opt_in(repository, "tester")
    from_folders(repository)
    keys, heard = set(Message.objects.values_list("key")), []

    def listen(conversations, **_):
        heard.extend(each.messages.count() for each in conversations)

    signals.activity_deleted.connect(listen)
    services.delete_conversation(repository.conversations.get(), "tester")
    assert (heard, from_folders(repository), Action.objects.count()) == ([3], set(), 0)
    services.import_transcript(repository, path)
    assert set(Message.objects.values_list("key")) == keys


def test_deleting_everything_also_opts_out(repository, home):
    write_transcript(home_path(home, "codex", "s"), "codex", TURNS, cwd=repository.path)
    services.opt_in(repository, "tester")
    from_folders(repository)
    assert services.delete_all(repository, "tester") == 1
    assert (from_folders(repository), Message.objects.count(), Transcript.objects.count()) == (set(), 0, 0)


def test_a_folder_import_announces_only_conversations_with_news(work, repository, home, ended):
    services.opt_in(repository, "tester")
    for turns in (TURNS, TURNS, [*TURNS, "one more"]):
        write_transcript(home_path(home, "claude", "s"), "claude", turns, cwd=repository.path, session="s")
        submit_folders(repository, "tester")
        work()
    assert ended == ["s", "s"]


def test_the_schedule_reads_a_transcript_once_it_has_gone_quiet(work, repository, home, ended):
    services.opt_in(repository, "tester")
    path = write_transcript(home_path(home, "claude", "s"), "claude", TURNS, cwd=repository.path, session="s")
    for age, jobs in ((0, 0), (900, 1)):
        OptIn.objects.update(watched_until=timezone.now() - timedelta(hours=1))
        os.utime(path, (time.time() - age,) * 2)
        duties.watch_folders()
        assert len(work()) == jobs
    duties.watch_folders()
    assert (work(), ended) == ([], ["s"])
