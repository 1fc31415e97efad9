"""Move to the ledger what an earlier release kept in the account's file: labels and contacts."""

import json

from spamnb.history import reading
from spamnb.ledger.lessons import Row
from spamnb.ledger.recent import LessonEvent
from spamnb.model.lessons import FORGET
from spamnb.sorting.events import EventKind
from spamnb.sorting.lazy_model import LazyModel
from spamnb.sorting.message import Reason
from spamnb.sorting.state.file import State


def hand_over(state: State, model: LazyModel) -> None:
    """This is safe to repeat, so the file forgets them only once the ledger has committed."""
    ledger, account = state.ledger, state.log.account
    if not state.facts.has_old_labels:
        return
    model.catch_up()  # the model's own lessons may be older
    old = state.messages.old_labels()
    in_model = model.loaded.records_of([each.identity for each in old])
    # Before release 2.0 `forget` left no trace, so a model that lacks only some has forgotten.
    lacks = [not record for each, record in zip(old, in_model, strict=True) if each.time is None]
    takes_models_word = sum(lacks) <= len(lacks) / 2
    logged = reading.from_files(model.path, waiting=state.log.waiting(), deliveries=())
    learned = {e.identities[0]: e for e in logged if e.kind == EventKind.LEARNED and e.identities}
    ledger.begin()
    taken, rows = {event.old_id for _, event in ledger.recent.events(since=0)}, []
    for each, record in zip(old, in_model, strict=True):
        row = Row(each.identity, each.label or FORGET, each.time or each.arrived, bool(each.time))
        if each.time is None and takes_models_word:
            label, time = record[:2] if record else (FORGET, each.arrived)
            row = Row(each.identity, label, time or each.arrived, bool(time))
        row = row._replace(account=account, reason=each.reason or "", sender=each.sender)
        entry = learned.get(each.identity.hex())
        stands = entry and not entry.undone and (entry.values["label"] or FORGET) == row.label
        if entry and stands and each.reason != Reason.UNDONE and entry.id not in taken:
            event = LessonEvent(*entry[:3], account, entry.explanation, old_id=entry.id)
            was = entry.values["was"] and [entry.values["was"], 0]
            row = row._replace(event=ledger.recent.add_event(event), replaced=json.dumps(was))
        rows.append(row)
    ledger.lessons.add_older(rows)
    ledger.senders.note_contacts(state.messages.old_contacts())
    ledger.commit()
    state.messages.drop_old_labels()
    state.facts.has_old_labels = False
    state.commit()
