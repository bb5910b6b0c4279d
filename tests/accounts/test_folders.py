from urllib.parse import quote

import pytest
from django.urls import reverse

from apps.accounts import folders
from apps.core.errors import InputError
from apps.repos import registry
from tests.repositories import Checkout

OUTSIDE = "outside the folders where repositories may be"


@pytest.fixture
def allowed(db, tmp_path):
    """Its name is a prefix of `checkout`'s, which lies outside it."""
    (tmp_path / "proj").mkdir()
    folders.allow(str(tmp_path / "proj"), "tester")
    return tmp_path / "proj"


def test_a_repository_is_registered_only_under_an_allowed_folder(allowed, checkout, admin_client):
    within = Checkout.create(allowed / "team" / "within", {"README.md": ""})

    assert registry.register_path(within.root, "tester").root == within.root
    assert registry.register_url(f"file://{within.root}", "tester")
    assert OUTSIDE in admin_client.post(reverse("repository-add"), {"location": checkout.root}).text


def test_no_link_or_spelling_leads_out(allowed, checkout):
    (allowed / "link").symlink_to(checkout.root)
    (allowed / "linked-history").mkdir()
    (allowed / "linked-history" / ".git").symlink_to(checkout.root / ".git")
    checkout.git("worktree", "add", "--quiet", str(allowed / "worktree"))

    for name in ("link", "../project", "linked-history", "worktree"):
        with pytest.raises(InputError, match=OUTSIDE):
            registry.register_path(allowed / name, "tester")
        with pytest.raises(InputError, match=OUTSIDE):
            registry.register_url(f"file://{allowed}/{name}", "tester")
    for url in (f"file://{allowed}/%2e%2e/project", f"file://localhost{quote(str(checkout.root))}"):
        with pytest.raises(InputError, match=OUTSIDE):
            registry.register_url(url, "tester")


def test_a_folder_swapped_for_a_link_afterwards_is_not_followed(allowed, checkout):
    within = Checkout.create(allowed / "within", {"README.md": ""})
    repository = registry.register_path(within.root, "tester")
    within.root.rename(allowed / "moved")
    within.root.symlink_to(checkout.root)

    with pytest.raises(InputError, match=OUTSIDE):
        repository.git.branch()


def test_an_earlier_repository_goes_on_working_and_is_pointed_out(repository, tmp_path, admin_client):
    (tmp_path / "team").mkdir()
    page = admin_client.post(reverse("folders"), {"path": tmp_path / "team"}, follow=True)

    assert page.context["outside"] == [repository]
    assert registry.register_path(repository.root, "tester") == repository
    assert "no such folder" in admin_client.post(reverse("folders"), {"path": tmp_path / "gone"}).text
    admin_client.post(reverse("folder-remove"), {"path": tmp_path / "team"})
    assert folders.listed() == []
