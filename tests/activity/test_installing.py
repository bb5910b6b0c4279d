import json

import pytest

from apps.activity.hooks import installing
from apps.activity.hooks.settings_files import FILES, with_hooks
from apps.activity.hooks.spool import Spool
from apps.core.errors import InputError
from apps.proposals.services import approve

THEIRS = {"hooks": [{"type": "command", "command": "make lint"}]}


@pytest.mark.parametrize("agent", FILES)
def test_hooks_arrive_on_approval_hold_no_token_and_can_be_removed(repository, checkout, agent):
    proposal = installing.propose_install(repository, agent, "tester")
    assert installing.propose_install(repository, agent, "tester") == proposal
    assert checkout.status == []
    approve(proposal, "tester")
    assert checkout.status == [f"?? {FILES[agent]}"]
    spool = Spool.of(checkout.root)
    assert spool.connection().token not in checkout.read(FILES[agent])
    assert (spool.folder / "connection.json").stat().st_mode & 0o777 == 0o600
    assert installing.propose_install(repository, agent, "tester") is None
    approve(installing.propose_removal(repository, agent, "tester"), "tester")
    assert checkout.status == []


def test_other_settings_keep_their_bytes_and_other_hooks_their_place():
    head, tail = '\ufeff{\r\n\t"allow": ["a",  "é"], "hooks": ', ',\r\n\t"z": 1.50\r\n}'
    before = (head + json.dumps({"Stop": [THEIRS]}) + tail).encode()
    after = with_hooks(before, "claude", "overgraft hook").decode()
    assert after.startswith(head)
    assert after.endswith(tail)
    assert "\n" not in after.replace("\r\n", "")
    assert json.loads(after[1:])["hooks"]["Stop"][0] == THEIRS
    assert json.loads(with_hooks(after.encode(), "claude", None)) == json.loads(before)


@pytest.mark.parametrize("text", ["", "{}", '{"a":{"hooks":1}}', '{\n  "a": "}"\n}\n', '{"hooks": null}'])
def test_hooks_are_added_to_any_object(text):
    after = json.loads(with_hooks(text.encode(), "codex", "overgraft hook"))
    assert "SessionEnd" in after["hooks"]
    assert after.get("a") == json.loads(text or "{}").get("a")


def test_a_moved_installation_replaces_its_old_hooks():
    old = with_hooks(None, "claude", "/old/overgraft hook")
    assert with_hooks(old, "claude", "/new/overgraft hook") == old.replace(b"/old/", b"/new/")


@pytest.mark.parametrize(
    ("text", "cause"), [('{\n"a": 1,\n}', "line [23]"), ("[]", "object"), ('{"hooks": {"Stop": 1}}', "list")]
)
def test_settings_that_cannot_be_understood_are_left_alone(repository, checkout, text, cause):
    checkout.write({FILES["claude"]: text})
    with pytest.raises(InputError, match=cause):
        installing.propose_install(repository, "claude", "tester")
    assert not repository.proposals.exists()
