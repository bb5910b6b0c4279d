"""What users said, and what agents did, since the last review.

Transcripts are read when a conversation ends. Until then, its hook events stand in for it.
"""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Max, Q, QuerySet

from apps.activity.models import Action, HookEvent, Message
from apps.agentfiles.memory.entries import Entry
from apps.corrections.rules.speech import own_sentences
from apps.memory.adviser import MESSAGES_PER_CALL, Adviser
from apps.memory.models import Part, Progress
from apps.memory.rules.facts import Fact, stated_facts
from apps.memory.rules.troubles import Moment
from apps.proposals.models import Proposal
from apps.repos.models import Repository

PROMPT = Q(name="UserPromptSubmit", automatic=False)
TOOL_CALL = Q(name__in=("PostToolUse", "PostToolUseFailure"))
MOST_MESSAGES, MOST_SESSIONS = 2000, 100  # the newest, after a large import


def _newest(rows: QuerySet[Action] | QuerySet[HookEvent]) -> int:
    return rows.aggregate(newest=Max("pk"))["newest"] or 0


def new_facts(progress: Progress, adviser: Adviser) -> list[Fact]:
    """Moves `progress` on, for the caller to save with the review."""
    repository = progress.repository
    messages = Message.objects.filter(repository=repository, pk__gt=progress.messages_read).order_by("-pk")
    prompts = HookEvent.objects.filter(PROMPT, repository=repository, pk__gt=progress.prompts_read)
    written = list(messages.values_list("pk", "at", "conversation__session_id", "text")[:MOST_MESSAGES])
    heard = list(prompts.order_by("-pk").values_list("pk", "at", "session_id", "detail")[:MOST_MESSAGES])
    progress.messages_read = written[0][0] if written else progress.messages_read
    progress.prompts_read = heard[0][0] if heard else progress.prompts_read
    transcribed = {session for _, _, session, _ in written}
    said = defaultdict(list)
    for _, _, session, text in sorted(written + [row for row in heard if row[2] not in transcribed]):
        # A hook keeps only the start of a prompt, and half a sentence may say the opposite of the whole.
        said[session].append(" ".join(own_sentences(text)[:-1]) if text.endswith("…") else text)
    facts = list(_still_waiting(repository))
    for session, texts in said.items():
        for start in range(0, len(texts), MESSAGES_PER_CALL):
            batch = texts[start : start + MESSAGES_PER_CALL]
            worded = adviser.facts(batch)
            by_rule = (fact for text in batch for fact in stated_facts(text))
            facts += [Fact(text, session) for text in (by_rule if worded is None else worded)]
    return facts


def new_timelines(progress: Progress) -> Iterator[tuple[str, list[Moment]]]:
    """Each session with news, from its start: a skill may have been used before the last review."""
    repository = progress.repository
    actions = Action.objects.filter(repository=repository)
    events = HookEvent.objects.filter(repository=repository)
    since = progress.actions_read, progress.events_read
    progress.actions_read, progress.events_read = _newest(actions), _newest(events)
    fresh = actions.filter(pk__gt=since[0]).values("conversation")
    with_skills = repository.conversations.filter(pk__in=fresh, actions__kind=Action.Kind.SKILL).distinct()
    transcribed = set()
    for conversation in with_skills[:MOST_SESSIONS]:
        transcribed.add(conversation.session_id)
        rows = [
            ((each.position, 0, each.pk), Moment("said", "", each.text))
            for each in conversation.messages.all()
        ]
        rows += [
            ((each.position, 1, each.pk), Moment(each.kind, each.name, each.detail))
            for each in conversation.actions.all()
        ]
        yield conversation.session_id, [moment for _, moment in sorted(rows, key=lambda row: row[0])]
    live = events.filter(pk__gt=since[1]).exclude(session_id__in=transcribed)
    for session in live.values_list("session_id", flat=True).distinct()[:MOST_SESSIONS]:
        own = events.filter(PROMPT | TOOL_CALL, session_id=session).order_by("at", "pk")
        yield session, [moment for event in own for moment in _moments(event)]


def _moments(event: HookEvent) -> list[Moment]:
    if event.name == "UserPromptSubmit":
        typed_skill = event.detail.startswith(("/", "$")) and event.detail.split()[0][1:]
        is_skill = typed_skill and "/" not in typed_skill
        return [Moment("skill", typed_skill or "") if is_skill else Moment("said", "", event.detail)]
    if event.failed:
        command, _, error = event.detail.partition(": ")
        return [Moment("tool", event.tool, command), Moment("failure", event.tool, error)]
    return [
        Moment("skill", event.detail)
        if event.tool.lower() == "skill"
        else Moment("tool", event.tool, event.detail)
    ]


def _still_waiting(repository: Repository) -> Iterator[Fact]:
    """A later review replaces the proposal, but does not read these messages again."""
    undecided = Q(proposal__state=Proposal.State.PENDING) | Q(
        proposal__state=Proposal.State.APPROVED, included=False
    )
    for part in Part.objects.filter(undecided, proposal__repository=repository).exclude(session_id=""):
        yield Fact(Entry("", 1, 1, part.changes[0].new).body, part.session_id)
