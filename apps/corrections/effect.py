"""Whether a topic's corrections fell once its skill went live."""

from dataclasses import dataclass
from datetime import datetime

from apps.activity.models import Action, Message
from apps.corrections.drafts import SOURCE
from apps.corrections.models import Reading
from apps.corrections.overview import Topic
from apps.proposals.models import Event, Proposal
from apps.repos.models import Repository

RECURRING = 2  # conversations; one may be a slip


@dataclass(frozen=True)
class Period:
    corrections: int
    conversations: int
    corrected: int  # conversations with at least one

    @property
    def rate(self) -> float | None:
        return self.corrections / self.conversations if self.conversations else None


@dataclass(frozen=True)
class Effect:
    since: datetime
    before: Period
    after: Period
    uncounted: int  # entries whose conversation is not stored
    uses: int

    @property
    def recurs(self) -> bool:
        return self.after.corrected >= RECURRING


def effect_of(repository: Repository, topic: Topic) -> Effect | None:
    """By when a conversation started: one that was under way had not loaded the skill."""
    since = _live_since(repository, topic) if topic.live_at else None
    if since is None:
        return None
    ids = [row.correction.message_id for row in topic.rows if row.correction]
    said = list(Message.objects.filter(pk__in=ids).values_list("conversation_id", "conversation__started_at"))
    # Only a conversation that was searched could have had a correction.
    searched = Reading.objects.filter(conversation__repository=repository)
    early = searched.filter(conversation__started_at__lt=since).count()
    uses = Action.objects.filter(repository=repository, kind=Action.Kind.SKILL, name=topic.skill_name)
    return Effect(
        since,
        _period([conversation for conversation, start in said if start < since], early),
        _period([conversation for conversation, start in said if start >= since], searched.count() - early),
        len(topic.rows) - len(said),
        uses.filter(at__gte=since).count(),
    )


def _period(corrections: list[int], conversations: int) -> Period:
    return Period(len(corrections), conversations, len({*corrections}))


def _live_since(repository: Repository, topic: Topic) -> datetime | None:
    """Its approval, or for a skill that was moved by hand, the commit that added it."""
    approvals = Event.objects.filter(
        proposal__repository=repository,
        proposal__source=SOURCE,
        proposal__state=Proposal.State.APPROVED,
        proposal__files__path__endswith=f"/{topic.skill_name}/SKILL.md",
        action=Proposal.State.APPROVED,
    )
    if approval := approvals.last():
        return approval.at
    added = repository.git.ask("log", "-1", "--diff-filter=A", "--format=%cI", "--", topic.live_at)
    return datetime.fromisoformat(added) if added else None
