"""Step 4: score the new mail, and write down the moves to make."""

from dataclasses import replace

from spamnb.classifying.classes import Guess
from spamnb.mail.headers import header_of
from spamnb.score.verdict import HAM, SPAM, Result
from spamnb.sorting import correspondents, traces
from spamnb.sorting.accounts.account import DELETED, SEEN
from spamnb.sorting.events import Kind
from spamnb.sorting.life import Message, Reason, Stage
from spamnb.sorting.rules import senders, verdicts
from spamnb.sorting.rules.thresholds import threshold
from spamnb.sorting.rules.verdicts import Decision, Evidence
from spamnb.sorting.run import Run
from spamnb.stores.folders import INBOX, JUNK

_MOST_BACKLOG_FILED = 10


def judge(run: Run, with_backlog: bool) -> list[Message]:
    """Judge the new messages that are at hand, and give those on which the model is unsure."""
    new = run.at_hand(run.state.messages.at(Stage.NEW))
    new = [each for each in new if not each.change and (with_backlog or not each.backlog)]
    if not new:
        return []
    raws, unsure = [run.mail[message.id] for message in new], []
    results = run.learner.judge(raws)
    thresholds = {
        name: threshold(run.state.messages.guesses(name)) for name in run.state.folders.by_class()
    }
    guesses = run.learner.guess(raws) if thresholds else [None] * len(new)
    backlog_to_file = _backlog_to_file(run, new, results)
    for message, result, guess in zip(new, results, guesses, strict=True):
        may_be_filed = not (message.backlog or message.flags & SEEN) or message in backlog_to_file
        evidence = _evidence(run, message, result, guess, thresholds)
        decision = verdicts.decide(message.place, evidence._replace(may_be_filed=may_be_filed))
        message = replace(message, verdict=result.verdict, seems_misplaced=False)
        if guess:
            message = replace(message, guess=guess.name, lead=guess.lead)
        _carry_out(run, message, result, decision)
        unsure += [message] if decision and decision.kind == Kind.UNSURE else []
    return unsure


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
    recent = [message for message in spam if message.arrived >= run.clock.new_from]
    return (
        recent if run.state.facts.met_trained_model and len(recent) <= _MOST_BACKLOG_FILED else []
    )


def _evidence(
    run: Run, message: Message, result: Result, guess: Guess | None, thresholds: dict[str, float]
) -> Evidence:
    raw = run.mail[message.id]
    history = correspondents.history(run.state, raw)
    protection = senders.protection(history)
    if run.learner.labels.get(message.identity or b"", SPAM) != SPAM:
        protection = Reason.LEARNED_AS_WANTED
    elif message.place.role == INBOX and traces.stamped_spam_on_delivery(header_of(raw)):
        protection = Reason.STAMPED
    is_sure = guess and guess.name in thresholds and guess.lead >= thresholds[guess.name]
    return Evidence(
        result.verdict,
        has_verdicts=not any(run.learner.lacking()),
        protection=protection,
        sender_is_unwanted=senders.is_unwanted(history),
        sure_class=guess.name if guess and is_sure else None,
    )


def _carry_out(run: Run, message: Message, result: Result, decision: Decision | None) -> None:
    """Plan the move that a decision asks for, or else report it and let the message rest."""
    if not decision:
        run.state.messages.save(message.resting())
        return
    kind, reason, destination = decision
    values: dict[str, object] = {"probability": result.probability}
    values |= {"reason": reason} if reason else {}
    if destination:
        copies = run.state.copies.of_message(message.id)
        source = next(c for c in copies if c.place.role == INBOX and not c.flags & DELETED)
        event = run.explained(
            run.event_about(message.id, kind, to=destination, **values), destination
        )
        message = replace(message, destination=destination, counted_at=run.clock.wall)
        run.plan_move(replace(message, from_folder=source.folder, from_key=source.key), event)
        return
    if kind == Kind.MISPLACED:
        values["verdict"] = HAM if message.place.role == JUNK else SPAM
    run.report(run.explained(run.event_about(message.id, kind, **values)))
    run.state.messages.save(replace(message.resting(), seems_misplaced=kind == Kind.MISPLACED))
