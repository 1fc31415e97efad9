"""Step 1c: find the folders that hold spam under a plain name, before they are learned as ham."""

from spamnb.mail.headers import header_of
from spamnb.model.settings import Settings
from spamnb.score.verdict import HAM
from spamnb.sorting import events
from spamnb.sorting.accounts.account import Folder
from spamnb.sorting.events import Topic
from spamnb.sorting.lazy_model import LazyModel
from spamnb.sorting.message import Message, Stage
from spamnb.sorting.rules import traces
from spamnb.sorting.rules.first_sight import label_as_found
from spamnb.sorting.steps.context import Run
from spamnb.sorting.steps.layout import Layout
from spamnb.stores.folders import is_archive
from spamnb.stores.reader import Mail

_FEWEST_MESSAGES, _MOST_SAMPLED, _MOST_EXAMPLES = 10, 50, 400


def ignore_spam_folders(run: Run, layout: Layout) -> None:
    """Ignore each ham folder that is new to us, if a trial model leans to spam for most of it.

    Newsletters look like spam too, until a few are learned. So the trial learns one in ten of
    the folder's sample as ham, and judges the rest.
    """
    listed = run.state.messages.at(Stage.LISTED)
    if not (samples := _samples(run, layout, listed)):
        return
    tested = {folder.name for folder in samples}
    others = [each for each in run.at_hand(listed) if run.folder_of[each.id] not in tested]
    examples = [each for sample in samples.values() for each in sample[::10]]
    mails = [
        Mail("", run.mail[each.id], label)
        for each in others[:: len(others) // _MOST_EXAMPLES + 1] + examples
        if (label := label_as_found(each.place, each.flags, header_of(run.mail[each.id])))
    ]
    trial = LazyModel(run.model.path, Settings(), jobs=1, dry=True)
    trial.rehearse(mails)
    has_verdicts = not any(trial.lacking())
    for folder, sample in samples.items():
        raws = [run.mail[each.id] for each in sample if each not in examples]
        spam = sum(
            (has_verdicts and result.probability > 0.5) or traces.filtered_as_spam(header_of(raw))
            for raw, result in zip(raws, trial.score(raws), strict=True)
        )
        if 2 * spam > len(raws):
            layout.ignore(folder)
            run.report(events.note(Topic.FOLDER_HOLDS_SPAM, folder=folder.name))


def _samples(run: Run, layout: Layout, listed: list[Message]) -> dict[Folder, list[Message]]:
    """Sample each folder that is ham only for want of a sign, and whose mail is mostly new."""
    samples, at_hand = {}, run.at_hand(listed)
    for folder, record in layout.records.items():
        own = [m for m in at_hand if m.place.role == HAM and run.folder_of[m.id] == folder.name]
        has_sign = record.chosen or record.files_as or folder.declared or is_archive(folder.name)
        if len(own) >= _FEWEST_MESSAGES and not has_sign:
            held = run.state.copies.messages_in(record.id)
            if 2 * sum(message.id in held for message in listed) > len(held):
                samples[folder] = own[:: len(own) // _MOST_SAMPLED + 1]
    return samples
