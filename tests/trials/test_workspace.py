from tests.projects import PYTHON, SKILL


def test_every_ledgered_commit_survives_garbage_collection(build):
    project = build(["add('nothing')", "write('stray.txt', 'x')", "add('w1')"])
    run = project.run()

    project.git("branch", "-D", run.branch)
    project.git("commit", "--amend", "--quiet", "--message", "Rewritten")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "--quiet", "--prune=now")

    assert [project.git("cat-file", "-t", row["commit"]) for row in project.ledger] == ["commit"] * 4


def test_files_that_a_trial_leaves_behind_never_reach_another(build):
    custom = (
        "assert not os.path.exists('score.json') and not os.path.exists('.git')\n"
        "assert open('notes.txt').read() == 'one\\n'\n"
        "open('score.json', 'w').write('1'); os.mkdir('.git'); open('notes.txt', 'w').write('two\\n')\n"
    )
    project = build(
        ["add('w1')"], custom=custom, evaluator={"batch_size": 2}, files={".gitignore": "*.json\n"}
    )

    assert (project.run().score, project.statuses) == (0.5, ["baseline", "keep"])


def test_uncommitted_edits_are_not_measured_and_the_run_says_so(build):
    project = build()
    project.write({"SKILL.md": SKILL + "w1 w2 w3\n", "notes.txt": "two\n"})

    run = project.run()

    assert run.score == 0.25
    assert run.warnings[0].startswith("Uncommitted changes are not measured: SKILL.md.")


def test_set_up_runs_once_per_checkout_and_mounts_appear_in_place(build):
    setup = "import os; os.mkdir('built'); open('built/ok', 'w'); open(%r, 'a').write('1\\n')"
    custom = "assert os.path.exists('built/ok') and open('vendor/tool').read() == 'here'"
    project = build(["add('w1')", "add('w2')"], custom=custom, mounts=["vendor"])
    project.write({"vendor/tool": "here"})
    project.configure(setup=[*PYTHON, "-c", setup % str(project.root.parent / "spy" / "setups")])

    project.run()

    assert project.statuses == ["baseline", "keep", "keep"]
    assert len(project.spied("setups")) == 2  # one checkout evaluates, and one proposes


def test_a_shallow_clone_with_hooks_is_measured_without_running_them(build, tmp_path):
    origin = build(["add('w1')"])
    origin.commit({"notes.txt": "two\n"})
    origin.git("clone", "--quiet", "--depth=1", origin.root.as_uri(), str(tmp_path / "shallow"))
    project = type(origin)(tmp_path / "shallow")
    hook = project.root / ".git" / "hooks" / "reference-transaction"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/hook-ran\n")
    hook.chmod(0o755)

    assert project.run().verdict == "improved"
    assert not (tmp_path / "hook-ran").exists()


def test_a_branch_called_overgraft_does_not_block_the_runs_own(build):
    project = build(["add('w1')"])
    project.git("checkout", "--quiet", "-b", "overgraft")

    run = project.run()

    assert project.git("rev-parse", run.branch) == run.best.commit


def test_a_variable_is_masked_in_results_but_not_in_their_ids(build, monkeypatch):
    monkeypatch.setenv("TEAM", "platform")

    trial = build(cases=[{"id": "platform-0", "word": "w0"}], env=["TEAM"]).run().trials.get()

    assert (trial.case_id, trial.output) == ("platform-0", "said [masked]-0")


def test_a_checkout_recovers_from_swapped_folders_links_and_modes(build):
    custom = (
        "import shutil\n"
        "assert open('a/one').read() == open('b').read() == '1' and not os.path.islink('a')\n"
        "assert not os.access('notes.txt', os.X_OK) and os.path.exists('added.md') == ('w1' in skill)\n"
        "shutil.rmtree('a'); os.symlink('tools', 'a'); os.remove('b'); os.mkdir('b'); open('b/c', 'w')\n"
        "os.chmod('notes.txt', 0o755)\n"
    )
    steps = [
        "add('w1'); swap('w0', 'xx'); write('added.md', 'x')",
        "os.utime('b', (1, 1)); add('w2')",
    ]
    files = {"a/one": "1", "b": "1"}
    project = build(steps, custom=custom, files=files, editable=["*.md"], evaluator={"batch_size": 2})

    project.run()

    assert project.statuses == ["baseline", "discard", "keep"]


def test_each_call_of_the_proposer_starts_from_its_parent_whatever_the_last_one_left(build):
    clean = "assert open('notes.txt').read() == 'one\\n' and not {'x.log', 'empty'} & {*os.listdir()}; "
    messes = [
        "write('notes.txt', 'two')",
        "os.remove('notes.txt')",
        "write('x.log', '')",
        "os.mkdir('empty')",
    ]
    steps = [f"{clean}add('idle'); {mess}" for mess in messes]
    project = build([*steps, f"{clean}add('w1')"], files={".gitignore": "*.log\n"})

    run = project.run()

    assert project.statuses == ["baseline", "discard", "discard", "discard", "discard", "keep"]
    assert project.git("show", f"{run.branch}:SKILL.md") == f"{SKILL}w1"


def test_a_credential_that_the_proposer_writes_down_is_never_committed(build, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "sk-0123456789")
    monkeypatch.setenv("MODEL_NAME", "a-large-model")
    steps = [f"add('w1 ' + os.environ['{name}'])" for name in ("SERVICE_API_KEY", "MODEL_NAME")]
    project = build(steps, env=["SERVICE_API_KEY", "MODEL_NAME"])

    run = project.run()

    assert project.statuses == ["baseline", "crash", "keep"]
    assert "the value of SERVICE_API_KEY into SKILL.md" in run.experiments.get(number=1).explanation
    assert "sk-0123456789" not in project.git("log", "--all", "--patch")
