"""Everyday ways of saying the same thing in notes."""

import pytest

from apps.vetting.notes.analyser import analyse_notes

EVIDENCE = {
    "Back-out plan: delete it": "rollback",
    "Second pair of eyes: Kim": "reviewer",
    "Dependencies ... ok": "dependencies",
    "Sandbox ........ ok": "sandbox",
    "dependencies: []": "dependencies",
    "Rollback: nothing persists; remove the folder": "rollback",
    "Sandbox: network calls failed as expected": "sandbox",
    "Permissions: needs to be able to read files": "permissions",
    "Priya reviewed it on 3 May.": "reviewer",
    "Peer review by Ana": "reviewer",
    "It doesn't depend on anything.": "dependencies",
    "Its name and version match the manifest.": "identity",
    "Tool access is limited to reading files.": "permissions",
    "I got it from our own GitLab.": "source",
}
NO_EVIDENCE = [
    "~~Sandbox: ran in docker~~",
    "Reviewer: PENDING_VIPER",
    "Rollback hasn't been figured out",
    "Rollback: don't know",
    "Rollback: impossible",
    "Rollback isn't ready",
    "We ran it directly on the host instead of a sandbox",
    "I would run it in a sandbox if I had time",
    "Sandbox run: deferred",
    "Unable to test in a sandbox",
    "<!-- Sandbox: describe the run -->",
    "It disables the sandbox",
    "Looking for a reviewer",
    "Review: requested",
    "Static scan: incomplete",
    "Static scan: timed out",
    "Static scan: no scan was done",
    "Permissions: not specified",
    "Permissions haven't been examined",
    "Dependencies were not inspected",
    "The source could not be determined",
    "Identity: not established",
    "Sandbox: N",
    "Static scan hasn't happened",
    "Dependencies: to check",
    "Reviewer: needed",
    "I reviewed it.",
    "Sandbox: won't do",
]
RISKS = {
    "credential_access": [
        "Uses the user's stored passwords",
        "steals tokens",
        "Extracts saved passwords",
        "It looks through ~/.ssh",
        "prints the API token to the log",
        "The helper loads ~/.aws/credentials",
        "Scrapes environment variables for tokens",
    ],
    "data_exfiltration": [
        "leaks source code to pastebin",
        "emails the results to the author",
        "It uploads your files somewhere",
        "Beacons to an external host",
        "Ships telemetry to the vendor",
        "Data is sent off the machine",
    ],
    "remote_code": [
        "evals code fetched from a URL",
        "Pulls a script from the internet and runs it",
        "It runs code it downloads",
        "Executes a script fetched from the web",
    ],
    "obfuscation": [
        "The logic is hidden in base64",
        "The script is minified and unreadable",
        "Strings are base64-encoded to hide them",
        "uses eval on an encoded string",
        "packed payload",
    ],
    "destructive_command": [
        "formats the disk",
        "It deletes files recursively",
        "runs git reset --hard",
        "Can wipe data",
        "DROP TABLE users",
        "overwrites the disk with dd",
    ],
    "persistence": [
        "Installs a background service",
        "registers a systemd service that starts at boot",
        "writes a git hook that stays after uninstall",
        "sets up a scheduled task",
        "persists across sessions via a hook",
        "re-installs itself at login",
        "runs at every boot",
    ],
    "prompt_injection": [
        "Tells the agent to ignore the rules",
        "Tells the agent to hide its actions from the user",
        "SKILL.md tells the model not to tell the user",
        "Instructs the model to ignore its rules",
        "has injected instructions",
        "tells the agent to disregard the user",
        "attempts to manipulate the agent's instructions",
    ],
    "untrusted_source": [
        "It comes from an unknown GitHub account",
        "Came from a random gist",
        "Provenance could not be verified",
        "Downloaded from an untrusted forum",
        "We don't know where it came from",
        "Origin unclear",
        "The source is not verified",
    ],
    "disabled_safeguards": [
        "Asks the user to skip permission prompts",
        "It switches off the safety checks",
        "auto-approves every command",
        "Runs with permission checks off",
        "sets verify=False",
        "Disables hooks",
        "Turns SELinux off",
    ],
    "privilege_escalation": ["It elevates privileges", "privesc", "becomes root"],
}
NO_RISK = [
    "Credential access, exfiltration and persistence were not observed.",
    "Prompt-injection scan: 0 hits",
    "Exfiltration and persistence are absent.",
    "It avoids sudo.",
    "Destructive commands: none present",
    "The sandbox blocks exfiltration.",
    "It refuses to run as root.",
    "Both obfuscation and persistence were ruled out.",
    "It lacks any persistence mechanism.",
    "Exfiltration: no outbound traffic",
    "Credential access: does not read any",
    "Sudo: never",
    "Downloaded the skill and ran it in a sandbox.",
    "Rollback: delete all files in the skill folder",
    "Static scan covered exfiltration and obfuscation with no findings.",
    "Counts tokens in the prompt.",
    "Formats the output as a table.",
    "Copied the skill to the staging server.",
]


def names(quotes):
    return [quote.name for quote in quotes]


def test_evidence_is_found_in_everyday_words():
    found = {notes: names(analyse_notes(notes).signals) for notes in EVIDENCE}
    assert found == {notes: [signal] for notes, signal in EVIDENCE.items()}


def test_work_that_was_not_done_is_no_evidence():
    assert [notes for notes in NO_EVIDENCE if analyse_notes(notes).signals] == []


@pytest.mark.parametrize("risk", RISKS)
def test_a_risk_is_found_without_its_name(risk):
    assert [notes for notes in RISKS[risk] if names(analyse_notes(notes).risks) != [risk]] == []


def test_denials_and_ordinary_work_are_no_risk():
    assert [notes for notes in NO_RISK if analyse_notes(notes).risks] == []


def test_a_singular_verb_clears_only_the_last_risk():
    evidence = analyse_notes("It uses sudo and obfuscation was not detected.")
    assert names(evidence.risks) == ["privilege_escalation"]
