"""Go back to mail that has been dealt with, when the model or the lists have changed."""

from dataclasses import replace

from spamnb.decision import lists
from spamnb.ledger.senders import BLOCK, key_of
from spamnb.mail.headers import header_of
from spamnb.model.lessons import FORGET
from spamnb.model.location import file_version
from spamnb.score.verdict import HAM, SPAM, UNSURE
from spamnb.sorting.accounts.account import Summary
from spamnb.sorting.message import Lesson, Reason, Stage
from spamnb.sorting.rules.roles import TEACHING
from spamnb.sorting.steps.context import Run
from spamnb.sorting.steps.look import Look
from spamnb.sorting.steps.teach import Plan

MOST_LOOKED_AT_AGAIN = 200
_MOST_RECONSIDERED = 500
_MATURE_SPAM_LESSONS = 200
"""A model with so much spam would itself have refused to take spam in the inbox for ham."""
_GUESSES_FOR_A_NEW_CLASS = 2_000


def notice_another_ledger(run: Run) -> None:
    """If the ledger has been deleted or replaced, tell it again what the account shows."""
    facts, lessons = run.state.facts, run.ledger.lessons
    if any(facts.ledger_end) and not lessons.has(tuple(facts.ledger_end)):
        facts.ledger_row = None
        run.state.copies.read_sent_again()
        for message in run.state.messages.at(Stage.DONE):
            was_taught = message.reason not in (None, Reason.DIGEST) and not message.seems_misplaced
            has_a_class = message.place.role in TEACHING and message.place.role != UNSURE
            if was_taught and has_a_class and not lessons.newest(message.identity):
                lesson = Lesson(message.place.label, Reason.FOUND)
                run.state.messages.save(message.with_lesson(lesson))
    facts.ledger_end = list(lessons.end())


def find_missing_lessons(run: Run) -> None:
    """If the model's file has changed, make due the ledger's lessons that it lacks.

    That happens after `train`, `restore` or a backup, for lessons whose tokens are not stored.
    """
    facts, version = run.state.facts, list(file_version(run.model.path))
    if version == facts.model_version:
        return
    newest, messages = run.ledger.lessons.all_newest(), run.state.messages
    known = [(number, newest[each]) for number, each in messages.identities() if each in newest]
    labels = run.model.labels([row.identity for _, row in known])
    facts.model_version = version
    for (number, row), label in zip(known, labels, strict=True):
        if (label or FORGET) == row.label:
            continue
        message = messages.get(number)
        if message.change or message.stage not in (Stage.DONE, Stage.UNREAD, Stage.SETTLING):
            facts.model_version = []  # it is busy, so look again next time
        else:  # what `train` said of it goes before what was only presumed
            wanted = row.label if row.is_correction or row.is_undo else label or row.label
            messages.save(message.with_lesson(Lesson(wanted, Reason.FOUND)))
    facts.lacks_ham, facts.lacks_spam = run.model.lacking()
    facts.ham_lessons = sum(run.model.loaded.messages.values()) - run.model.loaded.messages[SPAM]


def plan_second_look(run: Run, taught: list[Plan]) -> None:
    """If the user has taught any spam, here or by `learn`, judge the newest unread mail again."""
    facts = run.state.facts
    if not (taught or run.model.is_loaded):  # then its file has not changed
        return
    before, facts.spam_lessons = facts.spam_lessons, run.model.loaded.messages[SPAM]
    gained = facts.spam_lessons - before + sum(plan.in_model == SPAM for plan in taught)
    reasons = [plan.lesson.reason for plan in taught if plan.label == SPAM]
    if gained > reasons.count(Reason.SETTLED) + reasons.count(Reason.FOUND):
        judged = run.state.messages.judged_and_unread(run.clock.new_from, MOST_LOOKED_AT_AGAIN)
        for message in judged:
            run.state.messages.save(replace(message, stage=Stage.NEW, backlog=False))


def find_blocked_mail(look: Look) -> None:
    """If the block list has changed, judge again the unread mail that it may now cover."""
    run, senders = look.run, look.run.ledger.senders
    blocked = [each for each in senders.entries() if each.list_name == BLOCK]
    version = key_of(repr(blocked)).hex()
    if version == run.state.facts.block_list or not run.state.facts.backlog_is_done:
        return
    unread = run.state.messages.unread() if blocked else []
    copies = {
        address: message
        for message in unread
        for copy in run.state.copies.of_message(message.id)
        if copy.place == message.place and (address := look.address_of(copy))
    }
    with look.keeping_what_is_read():
        for found in look.account.summaries(list(copies)):
            if isinstance(found, Summary) and lists.may_block(header_of(found.header), senders):
                message = copies[found.copy]
                again = replace(message, stage=Stage.NEW, backlog=False)
                run.state.messages.save(replace(again, verdict=message.verdict or HAM))
        run.state.facts.block_list = version


def plan_reconsidering(run: Run) -> None:
    """Each time that a young model's spam has doubled, read its presumed ham in the inbox again."""
    facts, messages = run.state.facts, run.state.messages
    is_due = 2 * facts.spam_when_reconsidered <= facts.spam_lessons
    if not (is_due and facts.spam_lessons) or any(run.model.lacking()):
        return
    if facts.spam_when_reconsidered < _MATURE_SPAM_LESSONS and facts.backlog_is_done:
        for message in messages.presumed_in_inbox(_MOST_RECONSIDERED):
            messages.save(message.with_lesson(Lesson(FORGET, Reason.RECONSIDERED, certain=False)))
    facts.spam_when_reconsidered = facts.spam_lessons


def reconsider(run: Run) -> None:
    """Of that mail, keep the lesson to forget it only where all the other lessons call it spam."""
    due = run.at_hand(run.due(Reason.RECONSIDERED))
    spam = run.model.spam_without_own_lesson([run.mail[message.id] for message in due])
    for message, is_spam in zip(due, spam, strict=True):
        if not is_spam:
            run.state.messages.save(replace(message, stage=Stage.DONE, lesson=None))


def retry_disputed_mail(run: Run) -> None:
    """Try again to learn the mail whose place the model disagreed with. It may know more now."""
    for message in run.state.messages.misplaced():
        if message.stage == Stage.DONE and message.reason == Reason.SETTLED and not message.label:
            run.state.messages.save(replace(message, stage=Stage.SETTLING))


def leave_undone_mail(run: Run) -> None:
    """Do not judge old mail that was undone or forgotten, as after the account's file is lost."""
    for message in run.state.messages.at(Stage.NEW):
        row = run.ledger.lessons.newest(message.identity) if message.backlog else None
        if row and row.is_correction and not row.label:
            run.state.messages.save(replace(message, stage=Stage.DONE))


def guess_again(run: Run) -> None:
    """Read the newest wanted mail again, to learn how much of it a new class would take."""
    run.state.messages.forget_guesses()
    wanted = [each for each in run.state.messages.at(Stage.DONE) if each.label not in (None, SPAM)]
    for message in wanted[-_GUESSES_FOR_A_NEW_CLASS:]:
        run.state.messages.save(message.with_lesson(Lesson(message.label or "", Reason.FOUND)))
