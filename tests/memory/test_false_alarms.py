import pytest


def checks(draft):
    return [(each.check, each.line) for each in draft.findings]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("2024-05-01: Released version 1.2.", "2024-06-01: Released version 1.3.", []),
        ("The login bug is in PR 123.", "The login bug is in PR 456.", []),
        ("Python 3.11 is supported.", "Python 3.12 is supported.", []),
        ("Shared cache size is 5 GB.", "Shared cache size is 9 GB.", [("contradiction", 2)]),
        ("Use npm for installs.", "Use pnpm for installs, not npm.", [("contradiction", 2)]),
    ],
)
def test_records_do_not_contradict_each_other_and_settings_do(examine, first, second, expected):
    assert checks(examine({"MEMORY.md": f"- {first}\n- {second}\n"})) == expected


def test_the_notes_on_one_part_of_a_project_are_not_set_against_those_on_another(examine):
    notes = "## {}\n- Use {} spaces for indentation.\n- The linter is slow.\n"
    topics = {"memory/go.md": "- Use tabs.\n", "memory/python.md": "- Use spaces.\n"}

    apart = examine({"MEMORY.md": notes.format("Backend", 4) + notes.format("Front-end", 2), **topics})
    together = examine({"MEMORY.md": notes.format("Style", 4) + notes.format("Backend", 2)})

    assert (apart.findings, apart.parts) == ([], [])
    assert checks(together) == [("contradiction", 5), ("consolidate", 6)]


def test_paths_of_other_projects_and_tools_are_not_stale(examine, checkout):
    checkout.commit({"package.json": '{"dependencies": {"lodash": "^4"}, "scripts": {"docs": "x"}}'})
    notes = [
        "The site is in React/Vue.js.",
        "The bug is in `django/db/models/query.py` of Django 4.2.",
        "Import `lodash/fp.js` for currying.",
        "The API serves its schema at `api/openapi.json`.",
        "Cursor reads `.cursor/hooks.json`.",
        "The guide is `docs/guide.md`.",
        "Settings are in `config/mysql.yaml`.",
    ]

    draft = examine({"MEMORY.md": "".join(f"- {note}\n" for note in notes)})

    assert checks(draft) == [("stale", 6), ("stale", 7)]


def test_an_entry_on_a_folder_that_git_never_saw_is_not_removed_unasked(examine, checkout):
    checkout.commit({"src/app.py": "x"})

    draft = examine({"MEMORY.md": "- Uploads go under `src/uploads/`.\n"})

    assert (checks(draft), [part.suggested for part in draft.parts]) == ([("stale", 1)], [False])
