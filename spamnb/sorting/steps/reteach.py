"""Make old lessons due again, when the model has lost them or a new class needs their guesses."""

from spamnb.model.location import file_version
from spamnb.score.verdict import SPAM
from spamnb.sorting.life import Lesson, Message, Reason
from spamnb.sorting.run import Run

_GUESSES_FOR_A_NEW_CLASS = 2_000


def find_lost_lessons(run: Run) -> None:
    """Teach again what the account has taught, if the model has been replaced or deleted.

    A few lessons that are missing from the same model were taken out on purpose.
    """
    facts, path = run.state.facts, run.learner.path
    generation = list(file_version(f"{path}.previous"))
    is_replaced = bool(facts.model_generation) and generation != facts.model_generation
    if is_replaced or list(file_version(path)) != facts.model_version:
        learned, labels = run.state.messages.learned(), run.learner.labels
        lost = [message for message in learned if message.identity not in labels]
        if is_replaced or len(lost) > 0.9 * len(learned):
            _teach_again(run, lost)
    facts.model_generation = generation


def guess_again(run: Run) -> None:
    """Read the newest wanted mail again, to learn how much of it a new class would take."""
    run.state.messages.forget_guesses()
    labels = run.learner.labels  # without what the user has made it forget
    wanted = [
        m for m in run.state.messages.learned() if labels.get(m.identity or b"", SPAM) != SPAM
    ]
    _teach_again(run, sorted(wanted, key=lambda each: each.arrived)[-_GUESSES_FOR_A_NEW_CLASS:])


def _teach_again(run: Run, messages: list[Message]) -> None:
    for message in messages:
        run.state.messages.save(message.with_lesson(Lesson(message.label or "", Reason.FOUND)))
