import pytest

from apps.core.errors import InputError
from apps.dashboard.services import add_repository, remove_repository
from apps.jobs import runner
from apps.jobs.handlers import submit_sync
from apps.jobs.models import Job
from apps.proposals import services
from apps.proposals.edits import edits_between
from apps.proposals.handlers import submit_push
from apps.repos import registry, remotes, trust
from apps.repos.models import Repository
from apps.repos.objects import Blob, read_blobs, write_commit
from tests.repositories import Checkout


def done(job):
    runner.work(job.pk)
    return Job.objects.get(pk=job.pk)


def test_any_path_inside_a_repository_registers_it_once(repository, checkout, tmp_path):
    (checkout.root / "deep").mkdir()
    (tmp_path / "link").symlink_to(checkout.root)

    assert {registry.register_path(path, "x") for path in (checkout.root / "deep", tmp_path / "link")} == {
        repository
    }


def test_repositories_of_one_name_get_different_addresses(repository, tmp_path):
    twin = Checkout.create(tmp_path / "other" / "project", {"a": ""})

    assert (repository.slug, registry.register_path(twin.root, "x").slug) == ("project", "project-2")


@pytest.mark.parametrize(("name", "words"), [("absent", "no such folder"), (".", "not a git repository")])
def test_a_path_that_is_no_repository_is_refused(db, tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        registry.register_path(tmp_path / name, "x")


def test_removing_leaves_the_files_and_withdraws_trust(repository, checkout):
    trust.grant(repository, ["Run something"], "x")

    remove_repository(repository, "tester")

    assert (Repository.objects.registered().count(), checkout.read("README.md")) == (0, "# Project\n")
    assert registry.register_path(checkout.root, "x") == repository
    assert trust.missing(repository, ["Run something"]) == ["Run something"]


def test_a_moved_repository_says_so_on_its_page(repository, checkout, admin_client):
    checkout.root.rename(checkout.root.with_name("moved"))

    assert "no longer there" in admin_client.get(repository.get_absolute_url()).content.decode()


def test_a_url_is_cloned_fetched_and_its_approved_branch_pushed(transactional_db, checkout, data_folder):
    repository, cloning = add_repository(checkout.root.as_uri(), "x")
    assert done(cloning).state == "done"
    assert repository.root.is_relative_to(data_folder)

    git, base = repository.git, checkout.head
    tip = write_commit(git, [base], {"SKILL.md": Blob(b"new\n")}, message="Add", time=1)
    details = {"base_commit": base, "base_branch": "main", "commit": tip, "branch": "overgraft/run-1"}
    proposal = services.propose(
        repository, edits_between(git, base, tip), source="t", title="t", by="x", **details
    )
    with pytest.raises(InputError, match="Only an approved"):
        submit_push(proposal, "x")
    services.approve(proposal, "x")
    assert done(submit_push(proposal, "x")).state == "done"
    assert (checkout.git("rev-parse", "overgraft/run-1"), checkout.head) == (tip, base)

    checkout.commit({"README.md": "upstream\n"})
    assert done(submit_sync(repository, "x")).state == "done"
    assert [(repository.root / name).read_text() for name in ("README.md", "SKILL.md")] == [
        "upstream\n",
        "new\n",
    ]


def test_a_clone_that_fails_shows_the_cause_and_leaves_no_folder(transactional_db, tmp_path, data_folder):
    _, cloning = add_repository((tmp_path / "absent").as_uri(), "x")

    assert "does not appear to be a git repository" in done(cloning).error
    assert list((data_folder / "clones").iterdir()) == []


@pytest.mark.parametrize(
    "url", ["ext::sh -c true", "ftp://example.com/a", "ssh://-oProxyCommand=true/a", "https://"]
)
def test_only_ordinary_git_urls_are_accepted(url):
    with pytest.raises(InputError):
        remotes.check_url(url)


@pytest.mark.parametrize(
    ("url", "link"),
    [
        (
            "git@github.com:team/app.git",
            "https://github.com/team/app/compare/main...overgraft/run-1?expand=1",
        ),
        (
            "https://me:token@github.com/team/app",
            "https://github.com/team/app/compare/main...overgraft/run-1?expand=1",
        ),
        (
            "ssh://git@gitlab.com:22/team/sub/app.git",
            "https://gitlab.com/team/sub/app/-/merge_requests/new"
            "?merge_request%5Bsource_branch%5D=overgraft%2Frun-1&merge_request%5Btarget_branch%5D=main",
        ),
        ("/srv/git/app.git", None),
    ],
)
def test_the_pull_request_link_suits_the_host_and_holds_no_credentials(url, link):
    assert remotes.pull_request_link(url, "overgraft/run-1", "main") == link


def test_odd_file_names_survive_a_commit(repository, checkout):
    files = {name: Blob(name.encode()) for name in ('a "b"\nc', ":(glob)*", "-é\\/x")}

    commit = write_commit(repository.git, [checkout.head], files, message="Odd", time=1)

    assert read_blobs(repository.git, commit, files) == files
    assert checkout.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
