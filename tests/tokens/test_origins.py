import pytest

import spamnb
from spamnb.tokens import tokenizer
from spamnb.tokens.runs import TokenRun


def test_an_origin_that_is_not_listed_is_an_error(monkeypatch):
    assert "x-loop:north" in spamnb.tokenize(b"From: a@example.org\nX-Loop: north\n\nhello")
    monkeypatch.setattr(tokenizer, "sender_runs", lambda _: [TokenRun(b"novel", b"term")])
    with pytest.raises(LookupError, match="novel"):
        spamnb.tokenize(b"Subject: hello\n\nhello")
