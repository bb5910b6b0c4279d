"""An edit of a document's class loses nothing that someone or something else put there."""

import pytest

from apps.core.errors import InputError
from apps.documents import services
from apps.documents.classes import Change
from apps.documents.config import Settings
from apps.documents.editing import changed
from apps.documents.files import change_document, create_document

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 12\n"


def fenced(yaml):
    return f"---\n{yaml}\n---\n"


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        ("tags: alpha, beta", {"add_tags": "gamma"}, "tags: [alpha, beta, gamma]"),
        ("tags: on call,beta", {"tags": "on call\\,beta, gamma"}, "tags: [on call, beta, gamma]"),
        ("tags: alpha, beta", {"remove_tags": "alpha"}, "tags: beta"),
        ("tags: alpha beta", {"tags": "alpha, beta, gamma"}, "tags: [alpha, beta, gamma]"),
        ("tags: alpha beta", {"status": "final"}, "tags: alpha beta\nstatus: final"),
        ("tags: alpha beta", {"remove_tags": "gamma"}, "tags: alpha beta"),
        ("tags: [on call]", {"add_tags": "gamma"}, "tags: [on call, gamma]"),
        ("tags: alpha", {"tags": "on call"}, "tags: [on call]"),
    ],
)
def test_tags_written_as_one_value_are_not_joined(before, typed, after):
    assert changed(fenced(before), Change.typed(**typed), "a.md") == fenced(after)


@pytest.mark.parametrize(
    "typed", [{"add_tags": "gamma"}, {"remove_tags": "beta"}, {"tags": "alpha beta, gamma"}]
)
def test_tags_separated_by_spaces_are_not_guessed_at(typed):
    with pytest.raises(InputError, match="one tag and others as several"):
        changed(fenced("tags: alpha beta"), Change.typed(**typed), "a.md")


def save(client, page, **typed):
    shown = {f"shown_{field}": value for field, value in page.context["shown"].items()}
    form = {**page.context["values"], **shown, "version": page.context["version"], **typed}
    return client.post("/r/project/documents/file/?path=a.md", form)


def test_saving_again_after_a_change_on_disk_keeps_both_edits(admin_client, repository, checkout):
    checkout.commit({"a.md": fenced("type: note\nstatus: draft\ntags: [a, b, c]")})
    page = admin_client.get("/r/project/documents/file/?path=a.md")
    checkout.write({"a.md": fenced("type: article\nstatus: review\ntags: [a, b, theirs]")})

    refused = save(admin_client, page, tags="b, c, mine", status="final")
    assert "Someone else has set the status to “review”" in refused.text
    save(admin_client, refused)

    assert checkout.read("a.md") == fenced("type: article\nstatus: final\ntags: [b, theirs, mine]")


def test_both_names_of_a_hard_link_see_the_edit(checkout):
    (checkout.root / "twin.md").hardlink_to(checkout.root / "README.md")

    change_document(checkout.root, "README.md", Change(status="final"))

    assert checkout.read("twin.md") == fenced("status: final") + "# Project\n"
    assert checkout.status == [" M README.md", "?? twin.md"]


def test_a_bulk_edit_leaves_out_files_that_their_filter_has_not_filled(repository, checkout):
    attributes = "big.md filter=lfs\nlocked.md filter=crypt\n"
    checkout.commit({"big.md": POINTER, "locked.md": "U2FsdGVkX1\n"})
    checkout.write({".gitattributes": attributes})

    batch = services.plan_batch(repository, dict.fromkeys(["README.md", "big.md", "locked.md"], ""), None)

    assert [edit.path for edit in batch.edits] == ["README.md"]
    assert "big.md: this is a Git LFS pointer" in batch.skipped[0]
    assert "locked.md: the file is stored through the git filter “crypt”" in batch.skipped[1]


def test_a_pointer_is_not_edited_but_its_content_is(checkout):
    checkout.commit({".gitattributes": "big.md filter=lfs\n"})
    checkout.commit({"big.md": POINTER})

    with pytest.raises(InputError, match=r"Git LFS pointer.*git lfs pull"):
        change_document(checkout.root, "big.md", Change(status="final"))
    assert checkout.read("big.md") == POINTER

    checkout.write({"big.md": "# Big\n"})
    assert change_document(checkout.root, "big.md", Change(status="final"))


def test_a_new_document_does_not_replace_one_outside_the_sparse_cone(checkout):
    checkout.commit({"far/a.md": "# A\n"})
    checkout.git("sparse-checkout", "set", "near")

    with pytest.raises(InputError, match="outside this sparse checkout"):
        create_document(checkout.root, "far/a.md", Settings(), Change())
