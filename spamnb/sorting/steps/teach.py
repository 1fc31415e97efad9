"""Step 3: teach the model the lessons that are due."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from spamnb.mail.headers import header_of
from spamnb.model.atomic import CannotSave
from spamnb.model.fitting import Misfiled
from spamnb.model.lessons import FORGET, Act
from spamnb.score.verdict import HAM, SPAM
from spamnb.sorting import correspondents, roles, traces
from spamnb.sorting.accounts.account import SEEN
from spamnb.sorting.events import Event, EventKind
from spamnb.sorting.life import RESCUES, Lesson, Message, Reason, Stage
from spamnb.sorting.rules import lessons, senders
from spamnb.sorting.rules.lessons import Opinion
from spamnb.sorting.rules.sample import interleaved
from spamnb.sorting.run import Run
from spamnb.stores.reader import Mail
from spamnb.teaching.training import ModelAppeared

_MOST_MISPLACED = 10
_TOO_ORDINARY_TO_EXPLAIN = (Reason.SETTLED, Reason.ARCHIVED, Reason.NEW_ROLE, Reason.LEFT_OUT)


class Plan(NamedTuple):
    """What one due lesson comes to."""

    message: Message
    lesson: Lesson
    opinion: Opinion
    label: str | None
    """The one that the model is to have."""
    event: Event | None

    @property
    def changes_model(self) -> bool:
        return self.label != self.opinion.known

    @property
    def is_news(self) -> bool:
        """Whether the model is to be told. The user's act counts even if it has that label."""
        is_later = self.time > self.opinion.acted_at
        return self.changes_model or (is_later and bool(self.label or self.lesson.label == FORGET))

    @property
    def time(self) -> float:
        return max(self.lesson.time or 0, self.opinion.acted_at)


def teach(run: Run) -> list[Plan]:
    """Deal with the due lessons whose mail is at hand, and give those that changed the model."""
    due = run.at_hand(run.due())
    if run.cannot_learn or (not due and run.learner.exists):
        return []
    spam = [message for message in due if message.lesson and message.lesson.label == SPAM]
    wanted = [message for message in due if message.lesson and message.lesson.label != SPAM]
    plans = _plans(run, interleaved(wanted, spam))  # so that any part of a large job has both
    # Of two deliveries of one message, the later plan has already been weighed against the other.
    news = {plan.message.identity: plan for plan in plans if plan.is_news}.values()
    mails = [
        Mail(str(p.message.id), run.mail[p.message.id], p.label or FORGET, p.time) for p in news
    ]
    for plan in plans:  # first, so that no kill leaves a lesson without its event
        if plan.event and plan.event.kind == EventKind.LEARNED:
            run.plan(plan.event)
    run.state.commit()
    misfiled = _tell_model(run, mails)
    finish_planned_lessons(run)
    if misfiled is None:
        return [] if run.cannot_learn else teach(run)
    for plan in plans:
        _record(run, plan)
    _list_misfiled(run, misfiled[:_MOST_MISPLACED])
    _guess_classes(run, [plan.message.id for plan in plans if plan.label not in (None, SPAM)])
    return [plan for plan in plans if plan.changes_model]


def _tell_model(run: Run, mails: list[Mail]) -> list[Misfiled] | None:
    """Teach the model, or make the first. Give what looks misfiled; None if nothing was saved."""
    try:
        if not run.learner.exists:
            return run.learner.train(mails)
        run.learner.teach(mails)
    except ModelAppeared:
        return None
    except CannotSave as error:
        run.cannot_learn = error
        return None
    return []


def finish_planned_lessons(run: Run) -> None:
    """Report the lessons that were written down and have reached the model, and drop the rest."""
    for entry in run.state.log.planned_lessons():
        if run.learner.has_taken(entry):
            run.finish(entry.message or 0, (EventKind.LEARNED,))
        else:
            run.state.log.drop_plans(entry.message or 0, (EventKind.LEARNED,))


def _plans(run: Run, due: Sequence[Message]) -> list[Plan]:
    learner, plans = run.learner, []
    unfiled_classes = {*learner.model.classes} - {HAM, SPAM, *run.state.folders.by_class()}
    # Only a lesson that could be refused costs a verdict, or a guess.
    uncertain = [each for each in due if each.lesson and not each.lesson.certain]
    verdicts = dict(zip(uncertain, learner.judge([run.mail[m.id] for m in uncertain]), strict=True))
    to_guess = due if unfiled_classes else uncertain
    guesses = dict(zip(to_guess, learner.guess([run.mail[m.id] for m in to_guess]), strict=True))
    identities = [message.identity for message in due]
    acts = dict(zip(identities, learner.acts(identities), strict=True))
    for message in due:
        assert message.lesson and message.identity, "it is due, and has been downloaded"
        raw, lesson, opinion = run.mail[message.id], message.lesson, Opinion()
        if act := acts[message.identity]:
            opinion = Opinion(known=act.label or None, acted_at=act.time)
        if message in verdicts:
            protection = senders.protection(correspondents.history(run.state, raw))
            opinion = opinion._replace(
                verdict=verdicts[message].verdict, protected=bool(protection)
            )
        if message in guesses:
            opinion = opinion._replace(guess=guesses[message].name)
        if lesson.label == HAM and opinion.known in (None, SPAM) and unfiled_classes:
            named = roles.class_named_like(run.folder_of[message.id], unfiled_classes)
            lesson = lesson._replace(label=named or HAM)
        label = lessons.label_to_keep(lesson, opinion, unfiled_classes)
        if not opinion.known and (not raw or traces.is_placeholder(header_of(raw))):
            label = None
        plan = Plan(message, lesson, opinion, label, None)
        if plan.is_news:  # the same mail may have been delivered twice
            acts[message.identity] = Act(label or FORGET, plan.time)
        probability = verdicts[message].probability if message in verdicts else None
        plans.append(plan._replace(event=_event(run, plan, probability)))
    return plans


def _event(run: Run, plan: Plan, probability: float | None) -> Event | None:
    """Make a lesson's event before it is taught, while the model still has its old reasons."""
    message, lesson, opinion, label, _ = plan
    if lesson.reason == Reason.FOUND:  # these are only counted
        if opinion.known and not lesson.time and (opinion.known == SPAM) != (lesson.label == SPAM):
            return run.event_about(
                message.id, EventKind.MISPLACED, verdict=opinion.known, probability=None
            )
    elif plan.changes_model:
        values = {"label": label, "reason": lesson.reason, "was": opinion.known}
        event = run.event_about(message.id, EventKind.LEARNED, **values)
        return event if lesson.reason in _TOO_ORDINARY_TO_EXPLAIN else run.explained(event)
    elif lessons.is_disputed(lesson, opinion) and not message.seems_misplaced:
        verdict = HAM if lesson.label == SPAM else SPAM
        return run.explained(
            run.event_about(
                message.id, EventKind.MISPLACED, verdict=verdict, probability=probability
            )
        )
    return None


def _list_misfiled(run: Run, misfiled: list[Misfiled]) -> None:
    """Report the lessons that a first model thinks were in the wrong folder."""
    for each in misfiled:
        message = run.state.messages.get(int(each.source))
        run.state.messages.save(replace(message, seems_misplaced=True))
        values = {"verdict": HAM if each.label == SPAM else SPAM, "probability": each.probability}
        run.report(run.event_about(message.id, EventKind.MISPLACED, **values))


def _record(run: Run, plan: Plan) -> None:
    """Note a lesson as taught, with what it says of its sender."""
    message, lesson, opinion, label, event = plan
    header, reason = header_of(run.mail[message.id]), lesson.reason
    is_overtaken = (
        bool(opinion.acted_at) and not plan.is_news and (label == SPAM) != (lesson.label == SPAM)
    )
    if reason == Reason.UNDONE:
        correspondents.forget_lesson(run.state, header, message.reason)
    elif is_overtaken:
        reason = Reason.FOUND
    elif reason != Reason.FOUND:
        correspondents.note_lesson(run.state, header, lesson, run.clock.wall)
    elif label == SPAM and message.flags & SEEN and not message.reason:
        junked = min(message.arrived, run.clock.wall)
        correspondents.note_lesson(run.state, header, Lesson(SPAM, Reason.JUNKED), junked)
    # A rescue is remembered through later moves, since it outweighs a stale copy in Junk.
    is_rescued = message.reason in RESCUES and reason != Reason.UNDONE
    is_same = message.reason and (label == SPAM) == (message.label == SPAM)
    keeps_reason = is_same and (reason == Reason.FOUND or (is_rescued and label == message.label))
    run.state.messages.save(
        replace(
            message,
            stage=Stage.MOVING if message.destination else Stage.DONE,
            lesson=None,
            label=label,
            acted_at=plan.time,
            reason=message.reason if keeps_reason else reason,
            seems_misplaced=lessons.is_disputed(lesson, opinion),
        )
    )
    if event and event.kind != EventKind.LEARNED:
        run.report(event)


def _guess_classes(run: Run, taught: list[int]) -> None:
    """Guess the class of wanted mail that had no guess on arrival, for the folders' thresholds."""
    if run.state.folders.by_class():
        messages = [each for each in map(run.state.messages.get, taught) if not each.guess]
        guesses = run.learner.guess([run.mail[each.id] for each in messages])
        for message, guess in zip(messages, guesses, strict=True):
            run.state.messages.save(replace(message, guess=guess.name, lead=guess.lead))
