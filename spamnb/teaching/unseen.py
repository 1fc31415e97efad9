"""Apply to a model the rows of its ledger that it has not seen.

This is how a model gets a new lesson or an undoing, and how it catches up after `train`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from spamnb.corpus.corpus import Corpus
from spamnb.kinds.counting import Counting
from spamnb.ledger.database import stored_values
from spamnb.ledger.file import Ledger
from spamnb.ledger.lessons import Row
from spamnb.model import corrections
from spamnb.model.corrections import Change
from spamnb.model.lessons import Record
from spamnb.model.model import Model
from spamnb.stores.mail import Mail
from spamnb.teaching import stored_tokens

CHUNK = 2_000
"""How many messages are applied together. A correction waits for one such part of a bulk."""


def apply_unseen(model: Model, ledger: Ledger, at_hand: Corpus | None = None) -> list[Change]:
    """Bring a model up to the ledger's end. Give the changes to the mail `at_hand`.

    Other mail is learned from the ledger's tokens. Where those have expired, its row is passed
    over, and waits for a `train` or a `sort` that has the mail.
    """
    can_learn = isinstance(model.kind, Counting)
    # A model from elsewhere may have corrections that this ledger lacks, and some that it has.
    is_known = ledger.lessons.has(model.last_row)
    own = {} if is_known else {row.identity: row for row in corrections_in(model)}
    ledger.lessons.add_older(own.values())
    ledger.commit()  # the caller's new rows too: a lesson is on disk before any model has it
    end, changes = ledger.lessons.end(), []  # a hook may add rows meanwhile
    if can_learn:
        _tokenize_queue(model, ledger)
        unseen = [
            row
            for row in ledger.lessons.between(model.last_row[0] if is_known else 0, end[0])
            if _is_news(row, own.get(row.identity))
        ]
        for rows in _each_message_once(unseen):
            changes += _apply(model, ledger, rows, at_hand or Corpus([]))
    if can_learn or not ledger.recent.queued():
        model.last_row = end
    return changes


def _is_news(row: Row, own: Row | None) -> bool:
    """Say whether a row is later than the correction that a model from elsewhere has."""
    return not own or row.time > own.time or (row.is_undo and row.time == own.time)


def corrections_in(model: Model, others: Sequence[bytes] = ()) -> list[Row]:
    """Give a model's corrections as rows; also under these identities, if it knows older ones."""
    records = model.lessons.records
    digests = [*records["digest"][records["time"] > 0].tolist(), *others]
    pairs = zip(digests, model.records_of(digests), strict=True)
    return [Row(digest, each.label, each.time) for digest, each in pairs if each and each.time]


def _tokenize_queue(model: Model, ledger: Ledger) -> None:
    """Replace the queue's mail by its tokens. Hooks can write while a part is being read."""
    while queued := ledger.recent.first_queued():
        corpus = Corpus.read((Mail("", raw) for raw in queued.values()), [], model.settings.needs)
        rows = range(len(corpus))
        ledger.recent.add_tokens(stored_tokens.of_corpus(corpus, rows, model.settings))
        ledger.recent.dequeue(queued)
        ledger.commit()


def _each_message_once(rows: list[Row]) -> Iterator[list[Row]]:
    """Group rows so that they can be applied together: each message's first, then its second."""
    so_far, turns = Counter[bytes](), defaultdict[int, list[Row]](list)
    for row in rows:
        turns[so_far[row.identity]].append(row)
        so_far[row.identity] += 1
    for turn in turns.values():
        yield from (turn[start : start + CHUNK] for start in range(0, len(turn), CHUNK))


def _apply(model: Model, ledger: Ledger, rows: list[Row], at_hand: Corpus) -> list[Change]:
    """Apply rows, at most one a message. Presumed ones are left to `sort`, which has the mail."""
    present = zip(rows, model.records_of([row.identity for row in rows]), strict=True)
    ledger.lessons.set_replaced(
        (row, record)
        for row, record in present
        if row.event and not (row.replaced and record and record[:2] == record_for(row)[:2])
    )
    earlier = {row.identity: _earlier_record(ledger, row) for row in rows if row.is_undo}
    ledger.commit()
    for corpus in (_stored(model, ledger, earlier, at_hand), at_hand):
        corrections.revert(model, corpus, earlier)
    corrected = [row for row in rows if row.is_correction and not (row.undone or row.is_undo)]
    return give_labels(model, ledger, corrected, at_hand)


def give_labels(model: Model, ledger: Ledger, rows: list[Row], at_hand: Corpus) -> list[Change]:
    """Teach these rows' labels. Give the changes to the mail `at_hand`."""
    wanted = {row.identity: record_for(row) for row in rows}
    corrections.apply(model, _stored(model, ledger, wanted, at_hand), wanted)
    return corrections.apply(model, at_hand, wanted)


def record_for(row: Row) -> Record:
    return Record(row.label, row.time if row.is_correction else 0)


def _stored(model: Model, ledger: Ledger, identities: Iterable[bytes], at_hand: Corpus) -> Corpus:
    """Read from the ledger the tokens of those messages that are not at hand."""
    words_only = model.settings.words_only
    found = (ledger.recent.tokens_of(one, words_only) for one in identities if one not in at_hand)
    return stored_tokens.as_corpus(filter(None, found), model.settings)


def _earlier_record(ledger: Ledger, undoing: Row) -> Record | None:
    """Give what an undoing goes back to in this model, and note that label in its row."""
    with stored_values():
        label, values = ledger.lessons.before_undone(undoing.identity, undoing.number)
        ledger.lessons.set_label(undoing, label)
        return Record(*values) if values else None
