"""Step 4: score the new mail, and write down the moves to make."""

from dataclasses import replace

from spamnb.classifying.classes import Guess
from spamnb.classifying.lists import BLOCK, SenderLists
from spamnb.mail.headers import header_of
from spamnb.model.location import file_version
from spamnb.score.verdict import HAM, SPAM, UNSURE, Result
from spamnb.sorting import correspondents, traces
from spamnb.sorting.accounts.account import DELETED, MOVED_BY_SORT, SEEN
from spamnb.sorting.events import EventKind
from spamnb.sorting.life import Message, Reason, Stage
from spamnb.sorting.rules import brake, senders, verdicts
from spamnb.sorting.rules.thresholds import threshold
from spamnb.sorting.rules.verdicts import Decision, Grounds
from spamnb.sorting.run import Run
from spamnb.sorting.steps.teach import Plan
from spamnb.stores.folders import INBOX, JUNK

_MOST_BACKLOG_FILED = 10
MOST_LOOKED_AT_AGAIN = 200


def plan_second_look(run: Run, taught: list[Plan]) -> None:
    """If the user has taught any spam, here or by `learn`, judge the newest unread mail again."""
    facts = run.state.facts
    if not taught and list(file_version(run.learner.path)) == facts.model_version:
        return
    before, facts.spam_lessons = facts.spam_lessons, run.learner.model.messages[SPAM]
    gained = facts.spam_lessons - before + sum(plan.opinion.known == SPAM for plan in taught)
    reasons = [plan.lesson.reason for plan in taught if plan.label == SPAM]
    if gained > reasons.count(Reason.SETTLED) + reasons.count(Reason.FOUND):
        for message in run.state.messages.judged_and_unread(
            run.clock.new_from, MOST_LOOKED_AT_AGAIN
        ):
            run.state.messages.save(replace(message, stage=Stage.NEW, backlog=False))


def judge(run: Run, with_backlog: bool) -> list[Message]:
    """Judge the new messages that are at hand, and give those on which the model is unsure."""
    new = run.at_hand(run.state.messages.at(Stage.NEW))
    new = [each for each in new if not each.change and (with_backlog or not each.backlog)]
    if not new:
        return []
    raws, unsure = [run.mail[message.id] for message in new], []
    results, lists = run.learner.judge(raws), SenderLists(run.learner.path)
    in_doubt = brake.classes_in_doubt(run.state.messages.at(Stage.HELD))
    classes = run.state.folders.by_class().keys()
    thresholds = {name: threshold(run.state.messages.guesses(name)) for name in classes - in_doubt}
    guesses = run.learner.guess(raws) if classes else [None] * len(new)
    backlog_to_file = _backlog_to_file(run, new, results)
    has_unsure_folder = any(folder.role == UNSURE for folder in run.state.folders.all())
    for message, result, guess in zip(new, results, guesses, strict=True):
        is_new = run.clock.is_new(message.arrived) or message.place.role != JUNK
        is_untouched = is_new and not (message.backlog or message.flags & SEEN)
        grounds = _grounds(run, message, result, lists)._replace(
            sure_class=_sure_class(guess, thresholds),
            may_be_moved=is_untouched or message in backlog_to_file,
            has_unsure_folder=has_unsure_folder,
        )
        decision = verdicts.decide(message.place, grounds)
        if message.verdict and not (decision and decision.destination == SPAM):
            run.state.messages.save(message.resting())  # a second look only files spam
            continue
        message = replace(message, verdict=result.verdict, seems_misplaced=False)
        if guess:
            message = replace(message, guess=guess.name, lead=guess.lead)
        _carry_out(run, message, result, decision, grounds.listed)
        unsure += [message] if decision and decision.kind == EventKind.UNSURE else []
    return unsure


def _sure_class(guess: Guess | None, thresholds: dict[str, float]) -> str | None:
    is_sure = guess and guess.name in thresholds and guess.lead >= thresholds[guess.name]
    return guess.name if guess and is_sure else None


def _backlog_to_file(run: Run, new: list[Message], results: list[Result]) -> list[Message]:
    """Choose the spam to file among what lay in the inbox before `sort` came.

    It may have been rescued, so it is filed only if it is recent and there is little of it.
    """
    spam = [
        message
        for message, result in zip(new, results, strict=True)
        if message.backlog and message.place.role == INBOX and not message.flags & SEEN
        if result.verdict == SPAM
    ]
    if run.requests.file_misplaced:
        return spam
    recent = [message for message in spam if run.clock.is_new(message.arrived)]
    return (
        recent if run.state.facts.met_trained_model and len(recent) <= _MOST_BACKLOG_FILED else []
    )


def _grounds(run: Run, message: Message, result: Result, lists: SenderLists) -> Grounds:
    """Gather what is known of a message and its sender. What it is itself goes before a list."""
    raw, in_junk = run.mail[message.id], message.place.role == JUNK
    history, header = correspondents.history(run.state, raw), header_of(raw)
    protection, known = senders.protection(history), run.learner.label_of(message.identity)
    listed = None
    if known not in (None, SPAM):
        protection = Reason.LEARNED_AS_WANTED
    elif message.place.role == INBOX and message.flags & MOVED_BY_SORT:
        protection = Reason.PUT_BACK
    elif not in_junk and traces.stamped_spam_on_delivery(header):
        protection = Reason.STAMPED
    elif (entry := lists.entry_for(raw)) and not (in_junk and known):
        listed = Reason.BLOCKED if entry.list_name == BLOCK else Reason.ALLOWED
    elif in_junk and traces.blocked_on_delivery(header):
        listed = Reason.BLOCKED
    return Grounds(
        result.verdict,
        has_verdicts=not any(run.learner.lacking()),
        protection=protection,
        sender_is_unwanted=senders.is_unwanted(history),
        listed=listed,
    )


def _carry_out(
    run: Run, message: Message, result: Result, decision: Decision | None, listed: Reason | None
) -> None:
    """Plan the move that a decision asks for, or else report it and let the message rest."""
    kind, reason, destination = decision or (None, None, None)
    values: dict[str, object] = {"probability": result.probability}
    values |= {"reason": reason} if reason else {}
    if kind and destination:
        copies = run.state.copies.of_message(message.id)
        source = next(c for c in copies if c.place == message.place and not c.flags & DELETED)
        event = run.event_about(message.id, kind, to=destination, **values)
        event = run.explained(event, destination if reason == Reason.BELONGS_THERE else SPAM)
        message = replace(message, destination=destination, counted_at=run.clock.wall)
        message = replace(message, verdict=None) if reason == Reason.BLOCKED else message
        run.plan_move(replace(message, from_folder=source.folder, from_key=source.key), event)
        return
    if kind == EventKind.MISPLACED:
        values["verdict"] = HAM if message.place.role == JUNK else SPAM
    if kind:
        run.report(run.explained(run.event_about(message.id, kind, **values)))
    message = replace(message.resting(), seems_misplaced=kind == EventKind.MISPLACED)
    if listed and (kind == EventKind.KEPT or message.place.role == JUNK):  # that must not settle
        message = replace(message, stage=Stage.DONE)
    run.state.messages.save(message)
