"""A checkout holds what git would give the user, or the run is refused before it starts."""

import os
import shutil

import pytest

from apps.core.errors import InputError
from apps.experiments import comparisons
from apps.experiments.kinds import RunKind
from apps.experiments.models import Run
from apps.jobs.context import JobContext
from apps.sandbox.worktree import Worktree
from apps.targets.loading import load_config
from apps.trials.store import Store
from apps.trials.workspace import Workspace
from tests.needs import missing
from tests.projects import SKILL, finish
from tests.repositories import Checkout

CRLF = "assert open('SKILL.md', 'rb').read().count(b'\\r\\n') == skill.count('\\n')"


def compare(project, **sides):
    config = load_config(project.root)
    return finish(
        comparisons.start(project.repository, config, "", by="tester", grant_trust=True, inline=True, **sides)
    )


def move_to_lfs(project, *paths):
    if not shutil.which("git-lfs"):
        missing("git-lfs is not installed")
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", *paths)
    project.git("add", ".gitattributes")
    project.git("add", "--renormalize", *paths)
    project.git("commit", "--quiet", "--message", "Move to LFS")


@pytest.mark.parametrize("where", ["core.autocrlf", ".gitattributes", ".git/info/attributes", "core.eol"])
def test_line_ends_are_converted_on_the_way_out_and_on_the_way_back(build, where):
    step = "open('SKILL.md', 'ab').write(b'w1\\r\\n'); os.utime('notes.txt', (1, 1))"
    project = build([step], custom=CRLF)
    if where == "core.autocrlf":
        project.git("config", where, "true")
    elif where == "core.eol":
        project.git("config", where, "crlf")
        project.commit({".gitattributes": "* text\n"})
    else:
        (project.commit if where == ".gitattributes" else project.write)({where: "*.md eol=crlf\n"})

    run = project.run()

    assert project.statuses == ["baseline", "keep"]
    assert project.repository.git.run("show", f"{run.best.commit}:SKILL.md") == f"{SKILL}w1\n".encode()


def test_a_shell_script_still_runs_under_autocrlf(build):
    files = {
        "score": "n=1\necho METRIC n=$((n + 1))\n",
        "overgraft.yaml": "evaluator: {command: [sh, score]}",
    }
    project = build(files=files)
    project.git("config", "core.autocrlf", "true")

    assert project.run(kind=RunKind.EVALUATION).baseline_score == 2


def test_ident_and_the_working_tree_encoding_apply_and_stay_out_of_the_commit(build):
    custom = "assert '$Id: ' in skill and open('wide.md', encoding='utf-16-le').read().startswith('é')"
    step = "add('w1'); open('wide.md', 'a', encoding='utf-16-le').write('ß')"
    files = {
        ".gitattributes": "SKILL.md ident\nwide.md working-tree-encoding=UTF-16LE\n",
        "SKILL.md": SKILL + "$Id$\n",
        "wide.md": "é".encode("utf-16-le"),
    }
    project = build([step], custom=custom, files=files, editable=["*.md"])

    commit = project.run().best.commit

    assert project.git("show", f"{commit}:SKILL.md") == f"{SKILL}$Id$\nw1"
    assert project.git("show", f"{commit}:wide.md") == "éß"


def test_each_side_of_a_comparison_has_its_own_attributes(build):
    project = build(custom="score = lambda case: float(b'\\r' in open('SKILL.md', 'rb').read())")
    project.commit({".gitattributes": "*.md eol=crlf\n"})

    run = compare(project, base="HEAD~", other="HEAD")

    assert (run.baseline_score, run.score) == (0, 1)


def test_an_editable_file_in_lfs_is_refused_before_anything_runs(build):
    project = build(["add('w1')"])
    move_to_lfs(project, "SKILL.md")

    for start in (project.start, lambda: compare(project, base="HEAD~", other="HEAD")):
        with pytest.raises(InputError, match=r"SKILL.md: it is in Git LFS"):
            start()
    assert not Run.objects.exists()


def test_the_evaluators_data_in_lfs_is_refused_until_it_is_mounted(build):
    files = {"data/key.bin": "real", "logo.png": "unused"}
    project = build(["add('w1')"], files=files, custom="assert open('data/key.bin').read() == 'real'")
    move_to_lfs(project, "data/key.bin", "logo.png")

    with pytest.raises(InputError, match=r"data/key.bin: it is in Git LFS.*`mounts`"):
        project.start()
    project.configure(mounts=["data"], sandbox="bubblewrap")
    assert project.run().score == 0.5


def test_a_smudge_filter_is_refused_without_being_run(build, tmp_path):
    project = build(files={".gitattributes": "SKILL.md filter=vault\n"})
    for key in ("smudge", "clean"):
        project.git("config", f"filter.vault.{key}", f"touch {tmp_path}/ran; cat")

    with pytest.raises(InputError, match="under git's filter `vault`"):
        project.start()
    assert not (tmp_path / "ran").exists()


def test_a_file_whose_name_is_not_utf8_is_never_edited(build):
    name = os.fsdecode(b"caf\xe9.md")
    steps = [f"write({name!a}, 'more'); add('w1')", "add('w2')"]
    project = build(steps, editable=["*.md"], files={name: "text"})

    run = project.run()

    assert project.statuses == ["baseline", "discard", "keep"]
    assert "has a name that is not UTF-8" in run.experiments.get(number=1).explanation
    project.configure(editable=["caf*"])
    with pytest.raises(InputError, match="has a name that is not UTF-8"):
        project.start()


def test_a_cases_files_and_its_graders_are_converted_too(build):
    files = {".gitattributes": "*.csv eol=crlf\n", "evals/in.csv": "a\n", "evals/expected.csv": "b\n"}
    project = build(files=files)
    run = project.start()
    store = Store(run.work_folder, project.repository.git)
    store.take(run.base_commit)
    commands = Workspace(run, JobContext(run.job), Worktree())

    with commands.checkout("subject", run.base_commit) as checkout:
        (checkout.root / ".gitattributes").write_text("* -text\n")
        blobs = checkout.read(run.base_commit, ["evals/in.csv", "evals/expected.csv", "absent"])

    assert {path: blob.content for path, blob in blobs.items()} == {
        "evals/in.csv": b"a\r\n",
        "evals/expected.csv": b"b\r\n",
    }


def test_a_mounted_submodule_is_not_empty(build):
    project = build(["add('w1')"], custom="assert open('lib/code.txt').read() == 'here'", mounts=["lib"])
    Checkout.create(project.root / "lib", {"code.txt": "here"})
    project.git("add", "lib")
    project.git("commit", "--quiet", "--message", "Add a submodule")

    assert project.run().score == 0.5
    assert project.read("lib/code.txt") == "here"
