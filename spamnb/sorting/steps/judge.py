"""Step 4: score the new mail, and write down the moves to make."""

from dataclasses import replace

from spamnb.classifying.classes import Guess
from spamnb.decision.decide import decide
from spamnb.decision.reasons import ALWAYS_SPAM
from spamnb.decision.reasons import Reason as Rule
from spamnb.mail.headers import header_of
from spamnb.score.verdict import HAM, SPAM, UNSURE, Result
from spamnb.sorting.accounts.account import DELETED, MOVED_BY_SORT, SEEN
from spamnb.sorting.events import EventKind
from spamnb.sorting.message import Message, Stage
from spamnb.sorting.rules import brake, traces, verdicts
from spamnb.sorting.rules.thresholds import threshold
from spamnb.sorting.rules.verdicts import Finding, Grounds, Outcome
from spamnb.sorting.steps.context import Run
from spamnb.stores.folders import INBOX, JUNK

_MOST_BACKLOG_FILED = 10


def judge(run: Run, with_backlog: bool) -> list[Message]:
    """Judge the new messages that are at hand, and give those on which the model is unsure."""
    new = run.at_hand(run.state.messages.at(Stage.NEW))
    new = [each for each in new if not each.change and (with_backlog or not each.backlog)]
    if not new:
        return []
    raws, unsure, in_unsure_folder = [run.mail[message.id] for message in new], [], []
    results, labels = run.model.score(raws), run.model.labels([m.identity for m in new])
    in_doubt = brake.classes_in_doubt(run.state.messages.at(Stage.HELD))
    classes = run.state.folders.by_class().keys()
    thresholds = {name: threshold(run.state.messages.guesses(name)) for name in classes - in_doubt}
    guesses = run.model.guess(raws) if classes else [None] * len(new)
    backlog_to_file = set(_backlog_to_file(run, new, results))
    for message, result, label, guess in zip(new, results, labels, guesses, strict=True):
        is_new = run.clock.is_new(message.arrived) or message.place.role != JUNK
        is_untouched = is_new and not (message.backlog or message.flags & SEEN)
        is_confirmed_spam = message.place.role == JUNK and label == SPAM
        grounds = Grounds(
            decide(result, run.mail[message.id], [run.ledger.senders]),
            looks_like_spam=result.verdict == SPAM,
            stays_because=_what_the_user_did(run, message, label),
            may_be_moved=(is_untouched or message in backlog_to_file) and not is_confirmed_spam,
            filed_by_recipe=bool(message.filed_as and not message.flags & MOVED_BY_SORT),
            has_unsure_folder=bool(run.state.facts.unsure),
            sure_class=_sure_class(guess, thresholds),
        )
        outcome = verdicts.outcome(message.place, grounds)
        destination = outcome.destination if outcome else None
        if message.verdict and destination not in (SPAM, UNSURE):
            run.state.messages.save(message.resting())  # a second look only files spam
            continue
        if UNSURE in (destination, message.place.role) and destination in (None, UNSURE):
            in_unsure_folder.append(run.mail[message.id])
        message = replace(message, verdict=result.verdict, seems_misplaced=False)
        if guess:
            message = replace(message, guess=guess.name, lead=guess.lead)
        _carry_out(run, message, grounds, outcome)
        unsure += [message] if outcome and outcome.kind == EventKind.UNSURE else []
    if in_unsure_folder and run.state.log.keeps_text() and not run.cannot_learn:
        run.model.store_tokens(in_unsure_folder, run.ledger)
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
    is_little = len(recent) <= _MOST_BACKLOG_FILED
    return recent if run.state.facts.met_trained_model and is_little else []


def _what_the_user_did(run: Run, message: Message, label: str | None) -> Finding | None:
    """Say why this very message must not be filed as spam, whoever sent it."""
    if label not in (None, SPAM):
        return Finding.LEARNED_AS_WANTED
    if message.place.role != INBOX:
        return None
    if message.flags & MOVED_BY_SORT:
        return Finding.PUT_BACK
    header = header_of(run.mail[message.id])
    if traces.stamped_spam_on_delivery(header):
        return Finding.STAMPED
    was_in_unsure = traces.stamped_doubtful(header) and run.state.messages.recipe_files_doubtful()
    return Finding.PUT_BACK if was_in_unsure and not message.verdict else None


def _carry_out(run: Run, message: Message, grounds: Grounds, outcome: Outcome | None) -> None:
    """Plan the move that an outcome asks for, or else report it and let the message rest."""
    kind, reason, destination = outcome or (None, None, None)
    values: dict[str, object] = {"probability": grounds.decision.probability}
    values |= {"reason": reason} if reason else {}
    # What only a list or the test string makes spam may read like good mail, and must not teach.
    rule = grounds.decision.reason
    by_rule = rule in ALWAYS_SPAM and not (rule == Rule.SENDER_JUNKED and grounds.looks_like_spam)
    if grounds.filed_by_recipe and run.state.log.keeps_text():  # for `log` of its delivery
        event = run.explained(run.event_about(message.id, EventKind.EXPLAINED))
        run.state.log.add(event, run.clock.wall)
    if kind and destination:
        copies = run.state.copies.of_message(message.id)
        source = next(c for c in copies if c.place == message.place and not c.flags & DELETED)
        event = run.event_about(message.id, kind, to=destination, **values)
        event = run.explained(event, destination if reason == Finding.BELONGS_THERE else SPAM)
        message = replace(message, destination=destination, counted_at=run.clock.wall)
        message = replace(message, verdict=None) if by_rule else message
        run.plan_move(replace(message, from_folder=source.folder, from_key=source.key), event)
        return
    if message.place.role == JUNK and traces.blocked_on_delivery(header_of(run.mail[message.id])):
        kind, by_rule = None, True
    if kind == EventKind.MISPLACED:
        values["verdict"] = HAM if message.place.role == JUNK else SPAM
    if kind:
        run.report(run.explained(run.event_about(message.id, kind, **values)))
    message = replace(message.resting(), seems_misplaced=kind == EventKind.MISPLACED)
    is_allowed = rule in verdicts.ALLOWING and kind in (EventKind.KEPT, EventKind.MISPLACED)
    # Doubtful mail that was too late to file must teach no more than it would have in Unsure.
    is_unfiled = (
        grounds.decision.doubtful and grounds.has_unsure_folder and not grounds.may_be_moved
    )
    is_overruled = (by_rule or is_allowed) and (kind or message.place.role == JUNK)
    if is_overruled or (is_unfiled and message.place.role == INBOX):  # that must not settle
        message = replace(message, stage=Stage.DONE)
    run.state.messages.save(message)
