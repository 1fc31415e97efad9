"""Date the user's acts, and compare the account's last act on each message with the model's."""

from dataclasses import replace

from spamnb.model.lessons import FORGET, Act
from spamnb.model.location import file_version
from spamnb.score.verdict import SPAM
from spamnb.sorting.life import Lesson, Message, Reason, Stage
from spamnb.sorting.rules import lessons
from spamnb.sorting.run import Run

_GUESSES_FOR_A_NEW_CLASS = 2_000
_NO_ACT = Act(FORGET, 0.0)


def date_lessons(run: Run) -> None:
    """Give each new lesson the time of its act, which it keeps for as long as it must wait."""
    for message in run.state.messages.with_undated_lessons():
        assert message.lesson
        time = lessons.time_of_act(message, run.state.facts.last_run or 0, run.clock.wall)
        run.state.messages.save(replace(message, lesson=message.lesson._replace(time=time)))


def compare_with_model(run: Run) -> None:
    """If the model has changed, note its newer acts, and make due the ones that it lacks.

    A message with a change that has not been followed yet must wait, or that change would be
    dated after an act which may have come later.
    """
    version = list(file_version(run.learner.path))
    compared = run.state.facts.model_version if run.compared_with is None else run.compared_with
    if version == compared:
        return
    messages, undone = run.state.messages.identified(), run.learner.undone_times()
    pairs = list(zip(messages, run.learner.acts([m.identity for m in messages]), strict=True))
    # Earlier releases kept no trace of `forget`, so a model that lacks only some has forgotten.
    is_lacking = [not act for message, act in pairs if message.acted_at is None and message.label]
    takes_models_word = sum(is_lacking) <= len(is_lacking) / 2
    for message, act in pairs:
        if message.change or message.stage in (Stage.DUE, Stage.HELD):
            continue
        if message.acted_at is None and takes_models_word:
            updated = _with_act(message, act or _NO_ACT)
        elif message.acted_at in undone:  # it had the act of a call that has been taken back
            updated = _with_newer_act(_with_act(message, Act(message.found_as or FORGET, 0)), act)
        else:
            updated = _with_newer_act(message, act)
        if updated != message:
            run.state.messages.save(updated)
    if not any(message.change for message in messages):
        run.compared_with = version


def _with_newer_act(message: Message, act: Act | None) -> Message:
    """Give a message the model's act; or its own as a lesson, if the model is behind."""
    own = Act(message.label or FORGET, message.acted_at or 0)
    if own == _NO_ACT and not (act and act.time):  # the user has done nothing with it
        return message
    if act and act.time >= own.time:
        return _with_act(message, act)
    if message.stage in (Stage.NEW, Stage.MOVING):
        return message
    return message.with_lesson(Lesson(own.label, Reason.FOUND, time=own.time))


def _with_act(message: Message, act: Act) -> Message:
    """Give a message the model's act. The account's reason stays if it still explains the label."""
    label = act.label or None
    is_later_than_undo = message.reason == Reason.UNDONE and act.time != message.acted_at
    reason = message.reason if label == message.label and not is_later_than_undo else None
    found_as = message.found_as if message.acted_at else message.label
    return replace(message, label=label, acted_at=act.time, reason=reason, found_as=found_as)


def leave_undone_mail(run: Run) -> None:
    """Do not judge old mail that was undone or forgotten, as after the account's file is lost."""
    old = [each for each in run.state.messages.at(Stage.NEW) if each.backlog]
    for message, act in zip(old, run.learner.acts([each.identity for each in old]), strict=True):
        if act and not act.label:
            run.state.messages.save(replace(message, stage=Stage.DONE, acted_at=act.time))


def guess_again(run: Run) -> None:
    """Read the newest wanted mail again, to learn how much of it a new class would take."""
    run.state.messages.forget_guesses()
    wanted = [each for each in run.state.messages.at(Stage.DONE) if each.label not in (None, SPAM)]
    for message in wanted[-_GUESSES_FOR_A_NEW_CLASS:]:
        run.state.messages.save(message.with_lesson(Lesson(message.label or "", Reason.FOUND)))
