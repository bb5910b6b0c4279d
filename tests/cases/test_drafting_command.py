import json

import pytest

from tests.model_server import model_server

pytestmark = pytest.mark.system
WRITTEN = [{"input": f"Greet {name}", "expectations": ["Is polite"], "check": "true"} for name in "AB"]


def test_drafts_wait_until_they_are_accepted(checkout, overgraft):
    with model_server(lambda _: json.dumps({"cases": WRITTEN})) as server:
        subject = {"model": "openai:own", "base_url": server.base_url, "instructions": "README.md"}
        checkout.commit({"overgraft.yaml": json.dumps({"cases": "c.jsonl", "evaluator": subject})})
        untrusted = overgraft("case", "draft", checkout.root)
        assert (untrusted.returncode, server.requests) == (2, [])
        drafts = json.loads(overgraft("case", "draft", checkout.root, "--trust", "--json").stdout)["drafts"]
    assert ([each["input"] for each in drafts], checkout.status) == (["Greet A", "Greet B"], [])

    accepted = overgraft("case", "accept", checkout.root, drafts[1]["number"])

    assert accepted.stdout == "Added 1 case to c.jsonl.\n"
    assert json.loads(checkout.read("c.jsonl")) == {
        "input": "Greet B",
        "expectations": ["Is polite"],
        "model_written": "openai:own",
    }
