import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.repos.objects import Blob
from apps.targets.surface.edit_rules import Surface
from apps.targets.surface.harness import Harness
from apps.targets.surface.markers import editable_spans, fixed_text

FIXED = "a\n<!-- overgraft:fixed -->\nrule\n<!-- /overgraft:fixed -->\nb\n"
WINDOW = "a\n<!-- overgraft:editable -->\nfree\n<!-- /overgraft:editable -->\nb\n"
SKILL = "---\nname: x\ndescription: Old.\n---\nbody\n"


def violation(before, after, path="notes.md", **options):
    files = {} if before is None else {path: Blob(before.encode())}
    return Surface(["*"], **options).violation(files, {path: None if after is None else Blob(after.encode())})


@pytest.mark.parametrize(
    ("before", "old", "new", "allowed"),
    [
        (FIXED, "a\n", "more\n", True),
        (FIXED, "\nb\n", "\n", True),
        (FIXED, "rule", "rules", False),
        (FIXED, "<!-- /overgraft:fixed -->\n", "", False),
        (WINDOW, "free", "anything\nat all", True),
        (WINDOW, "a\n", "z\n", False),
        (WINDOW, "\nb\n", "\nb\nc\n", False),
        (WINDOW, "free", "<!-- /overgraft:editable -->x<!-- overgraft:editable -->", False),
        ("x <!-- overgraft:fixed -->rule<!-- /overgraft:fixed --> y", " y", " z", True),
        ("a\n# overgraft:fixed\nrule\n# /overgraft:fixed\nb\n", "rule", "x", False),
        ("a\n# overgraft:fixed\nrule\n# /overgraft:fixed\nb\n", "b\n", "x\n", True),
        ("a\n//overgraft:fixed\nrule\n// /overgraft:fixed\nb\n", "rule", "x", False),
        ("a\n/* overgraft:fixed */ rule /* /overgraft:fixed */\nb\n", "\nb", "\nx", True),
        ("a\n<!-- overgraft:fixed -->\nnever closed\n", "never", "not", False),
        ("top = 1\n# === FIXED ADAPTER BOUNDARY ===\nend = 2\n", "top = 1", "top = 3", True),
        ("top = 1\n# === FIXED ADAPTER BOUNDARY ===\nend = 2\n", "end = 2", "end = 3", False),
        ("top = 1\n# === FIXED ADAPTER BOUNDARY ===\nend = 2\n", "= 2\n", "= 2\nmore\n", False),
        ("Write `<!-- overgraft:fixed -->` to fix text.\nb\n", "b\n", "c\n", True),
        ("plain\n", "plain", "<!-- overgraft:fixed -->", False),
    ],
)
def test_markers_decide_which_text_may_change(before, old, new, allowed):
    assert (violation(before, before.replace(old, new, 1)) is None) == allowed


def test_a_file_with_fixed_text_cannot_be_deleted():
    assert "boundary markers" in violation(FIXED, None)


@pytest.mark.parametrize(
    ("after", "keys", "allowed"),
    [
        (SKILL + "more\n", [], True),
        (SKILL.replace("Old", "New"), [], False),
        (SKILL.replace("Old.", ">-\n  New."), ["description"], True),
        (SKILL.replace("Old.", "Bad: YAML"), ["description"], False),
        (SKILL.replace("name: x", "name: y"), ["description"], False),
        (SKILL.replace("Old.", "Old.\nallowed-tools: Bash"), ["description"], False),
        (SKILL.replace("Old.", "Old.\n? allowed-tools\n: Bash"), ["description"], False),
        ("\n" + SKILL, ["description"], False),
        (None, [], False),
    ],
)
def test_a_skills_frontmatter_is_fixed_except_for_listed_keys(after, keys, allowed):
    assert (violation(SKILL, after, "s/SKILL.md", frontmatter_keys=keys) is None) == allowed


def test_a_new_skill_may_be_named_but_not_given_tools():
    assert violation(None, SKILL, "s/SKILL.md") is None
    assert "allowed-tools" in violation(None, SKILL.replace("name: x", "allowed-tools: Bash"), "s/SKILL.md")


def test_an_agents_permissions_are_fixed_under_a_pattern():
    assert "permissions" in violation(
        "---\ntools: Read\n---\n", "---\ntools: Bash\n---\n", ".claude/agents/a.md"
    )


def test_guards_open_only_to_their_exact_name():
    assert Surface([".claude/**"]).refusal(".claude/hooks/guard.sh")
    assert Surface([".claude/hooks/guard.sh"]).refusal(".claude/hooks/guard.sh") is None


FILES = {
    "SKILL.md": "",
    "agent.py": "",
    "prompt.txt": "",
    "rubric.md": "",
    "answers.json": "",
    "score.py": "open('SKILL.md'), open('prompt.txt'), open('answers.json')",
    "run.sh": "# The wrapper\ncd evals\nexec python3 -u score.py",
    "evals/score.py": "",
    "evals/helper.py": "",
    "evals/notes.txt": "",
    "tests/check.py": "",
}
EVALS = {"evals/score.py", "evals/helper.py", "evals/notes.txt", "tests/check.py"}
ALL_PYTHON = {"agent.py", "score.py", "answers.json", "json/__init__.py"}


@pytest.mark.parametrize(
    ("command", "editable", "fixed"),
    [
        (["python3", "evals/score.py"], [], EVALS),
        (
            ["python3", "-m", "evals.score", "--on=prompt.txt", "SKILL.md", "rubric.md"],
            [],
            EVALS | {"prompt.txt", "rubric.md"},
        ),
        (["sh", "-c", "cd evals && python3 score.py < ../SKILL.md"], [], EVALS),
        (
            ["sh", "run.sh"],
            ["run.sh", "evals/helper.py", "evals/notes.txt"],
            EVALS - {"evals/helper.py", "evals/notes.txt"} | {"run.sh"},
        ),
        (
            ["python3", "-m", "unittest", "discover", "-s", "tests"],
            ["tests/check.py"],
            EVALS - {"tests/check.py"},
        ),
        (["python3", "score.py"], [], EVALS | ALL_PYTHON),
        (["python3", "score.py"], ["agent.py", "score.py"], EVALS | ALL_PYTHON - {"agent.py"}),
        (["sh", "-c", "echo METRIC n=$(wc -l < prompt.txt)"], ["prompt.txt"], EVALS),
        (["sed", "-i", "s/a/b/", "agent.py"], ["agent.py"], EVALS),
    ],
)
def test_the_evaluators_files_are_found_from_its_command(command, editable, fixed):
    surface = Surface(["*", *editable], always_fixed={}, evaluator=Harness(FILES, FILES.get).follow(command))
    surface.always_fixed.update(dict.fromkeys(surface.evaluator.scripts, "a script"))

    assert {path for path in [*FILES, "json/__init__.py"] if surface.refusal(path)} == fixed


PIECES = [
    "<!-- overgraft:fixed -->",
    "<!-- /overgraft:fixed -->",
    "# overgraft:editable\n",
    "# /overgraft:editable\n",
]


@given(st.lists(st.sampled_from([*PIECES, "text", "\n", "FIXED ADAPTER BOUNDARY"]), max_size=10).map("".join))
def test_fixed_and_editable_stretches_tile_any_file(text):
    free = [text[start:end] for start, end in editable_spans(text)]

    assert "".join(fixed + loose for fixed, loose in zip(fixed_text(text), [*free, ""], strict=True)) == text
    assert not [stretch for stretch in free if "overgraft:" in stretch or "BOUNDARY" in stretch]
