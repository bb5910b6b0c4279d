from django.urls import reverse

from apps.accounts import audit
from apps.accounts.models import AuditEntry
from apps.experiments.models import Run
from apps.jobs import runner
from tests.accounts.members import browser_of, member
from tests.projects import Project


def test_only_an_admin_trusts_and_the_log_says_who_did_what(tmp_path, transactional_db):
    repository = Project.build(tmp_path, ["add('w1')"]).repository
    admin, operator = browser_of(member("admin")), browser_of(member("operator"))
    start = reverse("experiments:index", args=[repository.slug])
    fields = {"trust": admin.get(start).context["selected"].digest, "experiments": 1}
    AuditEntry.objects.all().delete()

    assert "Trust and start" not in operator.get(start).text
    for button in ("start", "trust_only"):
        assert operator.post(start, {**fields, button: "yes"}).status_code == 403
    assert not repository.grants.exists()

    admin.post(start, {**fields, "trust_only": "yes"})
    operator.post(start, fields)
    runner.work(Run.objects.get().job_id)
    proposal = [repository.slug, Run.objects.get().proposal_id]
    operator.post(reverse("proposals:approve", args=proposal))
    operator.post(reverse("proposals:undo", args=proposal))
    admin.post(reverse("repository-remove", args=[repository.slug]))

    entries = AuditEntry.objects.order_by("pk")
    assert list(entries.values_list("by", "action")) == [
        ("admin", "trust granted"),
        ("operator", "run started"),
        ("operator", "proposal approved"),
        ("operator", "proposal undone"),
        ("admin", "trust withdrawn"),
        ("admin", "repository removed"),
    ]
    assert set(entries.values_list("via", "address", "repository")) == {("page", "127.0.0.1", "project")}
    assert "evals/score.py" in entries[0].detail


def test_the_page_filters_and_shows_words_as_text(admin_client):
    audit.record("run started", "first", "<b>{{ 7|add:7 }}</b>", repository="shop")
    audit.record("run started", "second", repository="shop")
    audit.record("trust granted", "first", repository="shop")

    page = admin_client.get(reverse("accounts:audit"), {"action": "run started", "q": "SHOP first"})

    assert len(page.context["page"]) == 1
    assert "&lt;b&gt;{{ 7|add:7 }}&lt;/b&gt;" in page.text
    assert "Nothing matches" in admin_client.get(reverse("accounts:audit"), {"q": "\0"}).text
