"""Reports that wait for a person, as the Inbox lists them."""

from collections.abc import Iterator

from apps.proposals.inbox import Item, Source
from apps.vetting.models import Report


def _items(limit: int) -> Iterator[Item]:
    for report in Report.objects.waiting().for_lists()[:limit]:
        title = f"Review the vetting of {report.title}"
        summary = f"{report.status}. {report.summary}"
        yield Item(
            title,
            summary,
            report.get_absolute_url(),
            report.repository,
            report.created_at,
            report.blocked_for_risk,
        )


SOURCE = Source(lambda: Report.objects.waiting().count(), _items)
