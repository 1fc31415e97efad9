"""Coverage-guided fuzzing of the parsers: see docs/development.md. The tests run `check` too."""

import sys

from spamnb.corpus.batch import Needs, extract
from spamnb.frozen.identity import identity
from spamnb.frozen.keys import key_of
from spamnb.mail.budget import FAILURE_NOTE
from spamnb.mail.message import ParsedMessage
from spamnb.mail.stamp import HEADER, envelope_length, stamp
from spamnb.stores import flags, mbox
from spamnb.tokens.origins import ORIGINS
from spamnb.tokens.runs import sections_by_key, spell
from spamnb.tokens.tokenizer import token_runs


def check(raw):
    message = ParsedMessage(raw)
    runs = token_runs(message)
    assert FAILURE_NOTE not in message.notes
    assert {run.origin for run in runs} <= {*ORIGINS, *dict(message.fields)}
    tokens = list(spell(runs))
    assert all(len(token.decode().splitlines()) == 1 for token in tokens)
    assert not any(byte < 32 or byte == 127 for token in tokens for byte in token)
    batch = extract([raw], Needs(traits=True, history=True))
    sections = {int(key): one.section for one, cells in batch.tokens.items() for key in cells.keys}
    assert sections == sections_by_key(runs)
    assert sections.keys() == set(map(key_of, tokens))
    assert sum(cells.occurrences.sum() for cells in batch.tokens.values()) == len(tokens)
    if raw[envelope_length(raw) :][:1] not in b" \t":  # else it would continue our header
        stamped = stamp(raw, {HEADER: "ham"})
        assert (token_runs(ParsedMessage(stamped)), identity(stamped)) == (runs, identity(raw))
    assert b"".join(mbox.split(iter([raw[:9], raw[9:]]))) == raw[:9].lstrip(b"\r\n") + raw[9:]
    flags.mbox_flag(raw, first=True)


if __name__ == "__main__":
    import atheris

    for name, module in list(sys.modules.items()):
        for value in list(vars(module).values()) if name.startswith("spamnb.") else ():
            for function in [value, *(vars(value).values() if isinstance(value, type) else ())]:
                if hasattr(function, "__code__") and function.__module__ == name:
                    atheris.instrument_func(function)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
