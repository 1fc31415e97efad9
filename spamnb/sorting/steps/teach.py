"""Step 3: report the lessons that are due to the ledger, which teaches them to the model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from spamnb.decision.gtube import is_test_string
from spamnb.errors import CannotSave
from spamnb.ledger.lessons import Row
from spamnb.ledger.recent import LessonEvent
from spamnb.mail.headers import header_of
from spamnb.model.fitting import Misfiled
from spamnb.model.lessons import FORGET
from spamnb.score.verdict import HAM, SPAM
from spamnb.sorting.accounts.account import SEEN
from spamnb.sorting.events import Event, EventKind
from spamnb.sorting.lazy_model import ToTeach
from spamnb.sorting.message import RESCUES, Lesson, Message, Reason, Stage
from spamnb.sorting.rules import lessons, roles, traces
from spamnb.sorting.rules.lessons import Opinion
from spamnb.sorting.rules.sample import interleaved
from spamnb.sorting.steps.context import Run
from spamnb.stores.reader import Mail
from spamnb.teaching.new_lessons import ModelChanged

_MOST_MISPLACED = 10
_TOO_ORDINARY_TO_EXPLAIN = (Reason.SETTLED, Reason.ARCHIVED, Reason.NEW_ROLE, Reason.LEFT_OUT)


class Plan(NamedTuple):
    """What one due lesson comes to."""

    message: Message
    lesson: Lesson
    opinion: Opinion
    in_model: str | None
    label: str | None
    """The label that the model has, and the one that it is to have."""
    row: Row | None = None
    """What the ledger is to be told."""
    event: Event | None = None


def teach(run: Run) -> list[Plan]:
    """Deal with the due lessons whose mail is at hand, and give those that changed the model."""
    due = run.at_hand(run.due()) + run.deleted_from_unsure()
    if run.cannot_learn or (not due and run.model.exists):
        return []
    began, _ = run.ledger.lessons.end()
    spam = [message for message in due if message.lesson and message.lesson.label == SPAM]
    wanted = [message for message in due if message.lesson and message.lesson.label != SPAM]
    plans = _plans(run, interleaved(wanted, spam))  # so that any part of a large job has both
    try:
        misfiled = run.model.teach([_to_teach(run, plan) for plan in plans], began, run.ledger)
    except ModelChanged:
        return teach(run)
    except CannotSave as error:
        run.cannot_learn = error
        return []
    for plan in plans:
        _record(run, plan)
    _list_misfiled(run, misfiled[:_MOST_MISPLACED])
    _guess_classes(run, [plan.message for plan in plans if plan.label not in (None, SPAM)])
    return [plan for plan in plans if plan.label != plan.in_model]


def _plans(run: Run, due: Sequence[Message]) -> list[Plan]:
    model, ledger, plans = run.model, run.ledger.lessons, []
    unfiled_classes = {*model.loaded.classes} - {HAM, SPAM, *run.state.folders.by_class()}
    # Only a lesson that could be refused costs a verdict, or a guess.
    uncertain = [each for each in run.at_hand(due) if each.lesson and not each.lesson.certain]
    verdicts = dict(zip(uncertain, model.score([run.mail[m.id] for m in uncertain]), strict=True))
    to_guess = run.at_hand(due) if unfiled_classes else uncertain
    guesses = dict(zip(to_guess, model.guess([run.mail[m.id] for m in to_guess]), strict=True))
    identities = [message.identity for message in due]
    in_model = dict(zip(identities, model.labels(identities), strict=True))
    planned = dict[bytes, Row]()  # the same mail may have been delivered twice
    for message in due:
        assert message.lesson and message.identity, "it is due, and has been downloaded"
        identity, lesson, raw = message.identity, message.lesson, run.mail.get(message.id)
        newest = planned.get(identity) or ledger.newest(identity)
        opinion = Opinion(in_model[identity])
        if newest and (newest.is_correction or newest.is_undo):
            opinion = Opinion(newest.label or None, newest.is_correction)
        result = verdicts.get(message) if verdicts else None
        if result and raw:
            # The care for unfamiliar mail keeps it out of Junk, but must not make spam into ham.
            is_spam = result.probability > model.loaded.cutoffs[0] and not result.too_young
            verdict = SPAM if is_spam else result.verdict
            opinion = opinion._replace(verdict=verdict, protected=run.is_protected(raw))
        if guesses and message in guesses:
            opinion = opinion._replace(guess=guesses[message].name)
        if lesson.label == HAM and opinion.known in (None, SPAM) and unfiled_classes:
            named = roles.class_named_like(run.folder_of[message.id], unfiled_classes)
            lesson = lesson._replace(label=named or HAM)
        label = lessons.label_to_keep(lesson, opinion, unfiled_classes)
        if not opinion.known and raw is not None and _never_teaches(raw):
            label = None
        plan = Plan(message, lesson, opinion, in_model[identity], label)
        plans.append(plan := _completed(run, plan, newest, result and result.probability))
        in_model[identity] = plan.label
        planned |= {identity: plan.row} if plan.row else {}
    return plans


def _never_teaches(raw: bytes) -> bool:
    return not raw or is_test_string(raw) or traces.is_placeholder(header_of(raw))


def _completed(run: Run, plan: Plan, newest: Row | None, probability: float | None) -> Plan:
    """Weigh a move against any `learn` beside it. Then give the plan its row and its event."""
    message, lesson, opinion, account = *plan[:3], run.state.log.account
    rows = run.ledger.lessons.of_message(message.identity or b"") if lesson.is_correction else []
    rival = lessons.rival_of(lesson, rows, account)
    is_tie = bool(rival and lessons.is_order_unknown(lesson, rival))
    if (rival and lessons.yields_to(lesson, rival)) or lessons.was_undone(lesson, rows, account):
        values = {"verdict": HAM, "probability": None, "reason": Reason.GOOD_MAIL_WINS}
        event = run.event_about(message.id, EventKind.MISPLACED, **values) if is_tie else None
        # The move teaches nothing, so the message is dealt with as if it had merely lain there.
        return plan._replace(lesson=Lesson(FORGET, Reason.FOUND), label=opinion.known, event=event)
    label = plan.label or FORGET
    is_news = label != (newest.label if newest else FORGET) or plan.label != opinion.known
    if lesson.is_correction and (plan.label or lesson.label == FORGET):
        # It counts even if it changes no label; unless a run that was cut short has reported it.
        is_news |= not (newest and newest.account == account and newest.reason == lesson.reason)
    row = _row(run, plan) if is_news else None
    reason = Reason.GOOD_MAIL_WINS if is_tie else lesson.reason
    return plan._replace(row=row, event=_event(run, plan, reason, probability))


def _row(run: Run, plan: Plan) -> Row:
    message, lesson, label = plan.message, plan.lesson, plan.label or FORGET
    is_correction = lesson.is_correction or plan.opinion.is_corrected
    # The sender's history goes by when the user dealt with the mail, which was long ago if old.
    time = run.contact_time if is_correction else min(message.arrived, run.clock.wall)
    is_read_junk = lesson.reason == Reason.FOUND and label == SPAM and message.flags & SEEN
    reason = Reason.FOUND_JUNKED if is_read_junk else lesson.reason
    if lesson.reason in RESCUES and not lesson.certain:
        reason = Reason.FOUND
    identity, account = message.identity or b"", run.state.log.account
    return Row(identity, label, time, is_correction, account, reason, message.sender)


def _event(run: Run, plan: Plan, reason: Reason, probability: float | None) -> Event | None:
    """Make a lesson's event before it is taught, while the model still has its old reasons."""
    message, lesson, opinion, _, label, *_ = plan
    if lesson.reason == Reason.FOUND:  # these are only counted
        is_spam = opinion.known == SPAM
        if opinion.known and is_spam != (lesson.label == SPAM):
            return _misplaced(run, message, opinion.known)
    elif label != opinion.known:
        values = {"label": label, "reason": reason, "was": opinion.known}
        event = run.event_about(message.id, EventKind.LEARNED, **values)
        return event if reason in _TOO_ORDINARY_TO_EXPLAIN else run.explained(event)
    elif _seems_misplaced(plan) and not message.seems_misplaced:
        verdict = HAM if lesson.label == SPAM else SPAM
        return run.explained(_misplaced(run, message, verdict, probability))
    return None


def _misplaced(run: Run, message: Message, verdict: str, probability: float | None = None) -> Event:
    values = {"verdict": verdict, "probability": probability}
    return run.event_about(message.id, EventKind.MISPLACED, **values)


def _seems_misplaced(plan: Plan) -> bool:
    if plan.lesson.reason == Reason.RECONSIDERED:
        return not plan.label
    is_gone = plan.lesson.reason == Reason.DELETED_FROM_UNSURE
    return lessons.is_disputed(plan.lesson, plan.opinion) and not is_gone


def _to_teach(run: Run, plan: Plan) -> ToTeach:
    logged = None
    if plan.event and plan.event.kind == EventKind.LEARNED:
        entry = run.state.log.entry_for(plan.event, run.clock.wall)
        account = run.state.log.account
        logged = LessonEvent(entry.kind, entry.time, entry.values, account, entry.explanation)
    raw = run.mail.get(plan.message.id)
    is_needed = plan.label != plan.in_model or (plan.row and plan.row.is_correction)
    mail = Mail(str(plan.message.id), raw, plan.label or FORGET) if raw and is_needed else None
    return ToTeach(mail, plan.row, logged)


def _record(run: Run, plan: Plan) -> None:
    """Note that a lesson has been dealt with, and report it."""
    message, reason = plan.message, plan.lesson.reason
    # A rescue is remembered through later moves, since it outweighs a stale copy in Junk.
    is_rescued = message.reason in RESCUES and plan.label == message.label
    is_same = message.reason and (plan.label == SPAM) == (message.label == SPAM)
    if is_same and (reason == Reason.FOUND or is_rescued):
        reason = message.reason or reason
    run.state.messages.save(
        replace(
            message,
            stage=Stage.DONE,
            lesson=None,
            reason=reason,
            seems_misplaced=_seems_misplaced(plan),
        )
    )
    if plan.event and plan.event.kind == EventKind.LEARNED:
        run.show(plan.event)  # the ledger has logged it
    elif plan.event:
        run.report(plan.event)
    if reason == Reason.RECONSIDERED and not plan.label:
        run.report(_misplaced(run, message, SPAM))


def _list_misfiled(run: Run, misfiled: list[Misfiled]) -> None:
    """Report the lessons that a first model thinks were in the wrong folder."""
    for each in misfiled:
        message = run.state.messages.get(int(each.source))
        run.state.messages.save(replace(message, seems_misplaced=True))
        run.report(_misplaced(run, message, HAM if each.label == SPAM else SPAM, each.probability))


def _guess_classes(run: Run, taught: list[Message]) -> None:
    """Guess the class of wanted mail that had no guess on arrival, for the folders' thresholds."""
    if run.state.folders.by_class():
        messages = [run.state.messages.get(each.id) for each in taught if not each.guess]
        guesses = run.model.guess([run.mail[each.id] for each in messages])
        for message, guess in zip(messages, guesses, strict=True):
            run.state.messages.save(replace(message, guess=guess.name, lead=guess.lead))
