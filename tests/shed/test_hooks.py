import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.agentfiles.settings import hooks_in
from apps.proposals import services as proposals
from apps.repos.objects import Blob
from apps.shed import services
from apps.shed.rules import hooks
from apps.shed.rules.candidates import candidates
from apps.shed.rules.components import removal
from apps.shed.rules.flags import Flag
from apps.targets.loading import load_config
from tests.shed.planted import EXACT, outcomes, plant, shed
from tests.shed.watching import converse, dated

PATH = ".claude/settings.json"
JIRA = """{"matcher": "mcp__jira__.*", "hooks": [{"command": "./jira.sh"}]},
      """
SETTINGS = f"""{{
  "model" :  "caf\\u00e9", "limit": 1.50,
  "hooks": {{
    "PreToolUse": [
      {JIRA}{{"matcher": "Bash", "hooks": [ {{"command": "./guard.sh"}} ]}}
    ]
  }}
}}
"""
TITLE = "PreToolUse on mcp__jira__.*: ./jira.sh"


def flagged_hooks(files, *titles):
    found = candidates(files, [Flag("silent", PATH, "Silent.", hook=title) for title in titles], "Outside.")
    return [each for each in found if each.flags]


def watched(tmp_path, editable):
    needs_settings = EXACT + f"open({PATH!r})\n"
    with dated(100):
        files = {"SKILL.md": "w0 w1\n", PATH: SETTINGS}
        project = plant(tmp_path, files, custom=needs_settings, editable=editable)
    converse(project.repository, 45)
    converse(project.repository, 1)
    return project


def test_a_silent_hook_is_shed_and_the_rest_of_its_file_keeps_its_bytes(db, tmp_path):
    project = watched(tmp_path, [PATH])
    run = shed(project)

    assert outcomes(run) == {PATH: "needed", f"“{TITLE}” in {PATH}": "dead_weight"}
    assert "prohibitions" in run.proposal.caution
    proposals.approve(run.proposal, "tester")
    assert project.read(PATH) == SETTINGS.replace(JIRA, "")


def test_a_pattern_in_editable_opens_no_hook(db, tmp_path):
    project = watched(tmp_path, ["*.md", ".claude/*.json"])
    _, found = services.survey(project.repository, load_config(project.root), "")
    [hook] = [each for each in found if each.component.path == PATH]
    assert hook.component.title == TITLE
    assert "outside this target's `editable`" in hook.obstacle


def test_the_encoding_and_the_line_ends_stay():
    def saved(text):
        return Blob(codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"))

    files = {PATH: saved(SETTINGS)}
    [hook] = flagged_hooks(files, TITLE)
    assert hook.component.line == 5
    assert removal(files, [hook.component]) == {PATH: saved(SETTINGS.replace(JIRA, ""))}


def test_hooks_on_one_line_go_one_by_one():
    files = {PATH: Blob(b'{"hooks":{"stop":[{"bash":"a"},{"bash":"b"}]},"version":1}')}
    one, other = (each.component for each in flagged_hooks(files, "stop: a", "stop: b"))
    assert not one.holds(other)
    assert removal(files, [other])[PATH].content == b'{"hooks":{"stop":[{"bash":"a"}]},"version":1}'
    assert removal(files, [one, other])[PATH].content == b'{"hooks":{},"version":1}'


@pytest.mark.parametrize(
    "text",
    ["// Ours\n" + SETTINGS, SETTINGS.replace('"hooks": {', '"hooks": {"PreToolUse": [],'), "[]", "{}"],
)
def test_a_hook_that_cannot_be_cut_out_safely_is_not_measured(text):
    [hook] = flagged_hooks({PATH: Blob(text.encode())}, TITLE)
    assert "not plain JSON" in hook.obstacle


handlers = st.fixed_dictionaries({"command": st.text('ab,]}"\\é', min_size=1, max_size=3)})
groups = st.fixed_dictionaries({"matcher": st.just("Bash"), "hooks": st.lists(handlers, max_size=3)})
events = st.dictionaries(st.sampled_from("ABC"), st.lists(groups | handlers | st.none(), max_size=3))


@given(events, st.sampled_from([None, 2, "\t"]), st.randoms())
def test_any_choice_of_hooks_leaves_valid_json_with_exactly_the_others(events, indent, random):
    text = json.dumps({"a": 1, "hooks": events, "z": [2]}, indent=indent)
    found = hooks.handlers_in(text)
    assert [each.title for each in found] == [*map(hooks.title_of, hooks_in({"hooks": events}, ""))]
    gone = [each.route for each in found if random.random() < 0.5]

    left = json.loads(hooks.without(text, gone))
    kept = [each.title for each in found if each.route not in gone]
    assert [*map(hooks.title_of, hooks_in(left, ""))] == kept
    assert (left["a"], left["z"]) == (1, [2])
