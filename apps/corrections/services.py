"""From conversations to log entries, and from topics that recur to drafts."""

from collections.abc import Sequence
from pathlib import Path

from apps.activity import services as activity
from apps.activity.models import Conversation, Message
from apps.corrections import correction_log
from apps.corrections.folder import LOG, Folder
from apps.corrections.models import Correction, Reading, Refiner
from apps.corrections.recurring import draft_recurring
from apps.corrections.refining import Refinement
from apps.corrections.report import Logged, Report
from apps.corrections.rules.describing import area_of, quoted_in, summary_of
from apps.corrections.rules.detection import Certainty, detect
from apps.corrections.rules.setting import Arrival, Exchange
from apps.corrections.rules.topics import choose_topic
from apps.providers.model import Watcher
from apps.repos.models import Repository

State = Correction.State
FEWEST_TURNS = 3
ARRIVALS = {"queued": Arrival.MIDTURN, "feedback": Arrival.REJECTION, "interruption": Arrival.INTERRUPTION}
ALREADY_RAN = "self-evolve already ran this session. Use --force to search it again."
TOO_SHORT = f"the conversation has fewer than {FEWEST_TURNS} turns."
NONE_FOUND = "the conversation has no corrections."
NOTHING_TO_READ = (
    "there is no conversation to read. Give one with --transcript, or allow the agents' folders on the"
    " Activity page."
)


def gather(repository: Repository, transcript: Path | None, watcher: Watcher) -> list[Conversation]:
    """A transcript's conversations, or else all of the repository's, oldest first."""
    if transcript:
        return activity.import_transcript(repository, transcript, watcher.check)
    activity.import_agent_folders(repository, watcher.check)
    return list(repository.conversations.order_by("started_at", "pk"))


def evolve(
    repository: Repository, conversations: Sequence[Conversation], watcher: Watcher, *, force: bool = False
) -> Report:
    report, refinement, reasons = Report(), _refinement(repository, watcher), []
    with correction_log.lock(repository):
        correction_log.finish_writing(repository)
    for done, conversation in enumerate(conversations):
        watcher.check()
        watcher.progress("Searching conversations for corrections", done, len(conversations))
        reasons.append(
            _reason_to_skip(conversation, force=force) or _search(conversation, refinement, report)
        )
    if all(reasons):
        report.skipped = _summarize(reasons)
    folder = Folder(repository.root)
    report.ledger = f"{folder.location}/{LOG}"
    report.notes += sorted(refinement.notes)
    return report


def draft_topic(repository: Repository, topic: str, watcher: Watcher) -> Report:
    """For a topic that a person's decision has brought to the threshold."""
    report, refinement = Report(), _refinement(repository, watcher)
    draft_recurring(repository, [topic], [topic], refinement, report)
    report.notes += sorted(refinement.notes)
    return report


def _refinement(repository: Repository, watcher: Watcher) -> Refinement:
    refiner = Refiner.objects.filter(repository=repository).first()
    return Refinement(refiner.spec if refiner else None, watcher)


def _reason_to_skip(conversation: Conversation, *, force: bool) -> str | None:
    if conversation.length < FEWEST_TURNS:
        return TOO_SHORT
    if force:
        return None
    if reading := Reading.objects.filter(conversation=conversation).first():
        return ALREADY_RAN if reading.turns >= conversation.turns else None
    return ALREADY_RAN if Folder(conversation.repository.root).is_marked(conversation.session_id) else None


def _summarize(reasons: Sequence[str | None]) -> str | None:
    if len(set(reasons)) > 1:
        return f"none of the {len(reasons)} conversations has a new correction."
    return reasons[0] if reasons else NOTHING_TO_READ


def _search(conversation: Conversation, refinement: Refinement, report: Report) -> str | None:
    """Returns the reason when there was nothing to find. It is safe to repeat, or to run twice at once."""
    repository, folder = conversation.repository, Folder(conversation.repository.root)
    found = [each for message in conversation.messages.filter(correction=None) if (each := _examine(message))]
    known = repository.corrections.filter(message__conversation=conversation)
    report.conversations += 1
    if found or known.exists():
        _name_topics(repository, _unlogged(found, folder), refinement)  # a model is slow, so before the lock
        with correction_log.lock(repository):
            taken = set(known.values_list("message_id", flat=True))
            unknown, receipts = [each for each in found if each.message_id not in taken], folder.receipts()
            correction_log.relink(repository, [each for each in unknown if each.message.key in receipts])
            new = [each for each in unknown if each.message.key not in receipts]
            certain = _without_foreign(conversation, [each for each in new if each.topic], folder)
            doubtful = Correction.objects.bulk_create(each for each in new if not each.topic)
            correction_log.record(repository, certain)
        report.doubtful += len(doubtful)
        report.corrections += (
            Logged(each.message.text, each.topic, each.area, each.summary) for each in certain
        )
        topics = known.filter(state=State.LOGGED).values_list("topic", flat=True)
        draft_recurring(repository, topics, {each.topic for each in certain}, refinement, report)
        if topics:
            with correction_log.lock(repository):
                folder.mark(conversation.session_id)
    Reading.objects.update_or_create(conversation=conversation, defaults={"turns": conversation.turns})
    return None if found or known.exists() else NONE_FOUND


def _examine(message: Message) -> Correction | None:
    arrival = ARRIVALS.get(message.kind, Arrival.TYPED)
    actions = (*message.commands, *message.tools)
    files = tuple(message.files)
    exchange = Exchange(message.text, arrival, message.agent_said, actions, files, message.agent_acted)
    if (finding := detect(exchange)) is None:
        return None
    # With nothing of the agent's turn to go by, it may only add to the prompt.
    is_reply = exchange.shows_agent or arrival in (Arrival.REJECTION, Arrival.INTERRUPTION)
    certain = finding.certainty == Certainty.CERTAIN and is_reply
    return Correction(
        repository_id=message.repository_id,
        message=message,
        state=State.WRITING if certain else State.DOUBTFUL,
        reason=finding.reason,
        words=finding.words,
        area=area_of(finding.words, edited=message.edited, files=message.files, commands=message.commands),
        summary=summary_of(finding.words, message.commands),
    )


def _unlogged(found: Sequence[Correction], folder: Folder) -> list[Correction]:
    receipts = folder.receipts()
    return [each for each in found if each.message.key not in receipts]


def _name_topics(repository: Repository, found: Sequence[Correction], refinement: Refinement) -> None:
    current = correction_log.read(repository)
    known = current.wordings()
    for each in found:
        if each.state == State.WRITING:
            topic = choose_topic(each.words, known, current.log.successors)
            topic, each.summary = refinement.describe(
                each.words, each.message.agent_said, known, topic, each.summary
            )
            each.topic = current.log.current(topic)
            known.setdefault(each.topic, []).append(each.words)


def _without_foreign(
    conversation: Conversation, certain: list[Correction], folder: Folder
) -> list[Correction]:
    """When oh-my-copilot marked this conversation, its lines of that day already stand for some of these."""
    if not folder.is_marked(conversation.session_id) or Reading.objects.filter(conversation=conversation):
        return certain
    day = conversation.ended_at.astimezone().date()
    theirs = [each.topic for each in folder.log().entries if each.day == day and not quoted_in(each.summary)]
    left = []
    for each in certain:
        if each.topic in theirs:
            theirs.remove(each.topic)
            folder.add_receipts([each.message.key])
        else:
            left.append(each)
    return left
