from spamnb.mail.message import ParsedMessage
from spamnb.tokens.origins import ORIGINS
from spamnb.tokens.tokenizer import token_runs
from tests.support import DATA, HAM, SPAM


def test_every_origin_is_listed_or_is_a_field_of_the_message():
    """One that is not would be taken for a field that the message gained on its route."""
    paths = [path for folder in (HAM, SPAM, DATA / "mail-forms") for path in folder.glob("*.eml")]
    messages = [ParsedMessage(path.read_bytes()) for path in paths]
    origins = {run.origin for message in messages for run in token_runs(message)}
    fields = {name for message in messages for name, _ in message.fields}
    assert origins - fields - ORIGINS.keys() == set()
    assert {b"link", b"html", b"subject"} <= origins
