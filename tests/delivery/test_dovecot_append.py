"""A client that moves mail by append and expunge, in a real Dovecot."""

import spamnb
from tests.delivery.test_dovecot import HAM_MAIL, SPAM_MAIL, dovecot, on_wire  # noqa: F401


def test_only_filed_spam_that_is_appended_to_a_good_folder_teaches_ham(dovecot):  # noqa: F811
    classifier = spamnb.load(dovecot.model)
    dovecot.install()

    def append(folder, raw):
        imap.create(on_wire(folder))
        assert imap.append(on_wire(folder), None, None, raw)[0] == "OK"
        dovecot.wait_for_lessons()
        return spamnb.load(dovecot.model).messages

    with dovecot.running() as imap:
        for raw in (SPAM_MAIL, classifier.filter(HAM_MAIL)):
            assert append("INBOX", raw) == {"ham": 30, "spam": 30}
        for folder in ("Trash", "Scrap", "Old SPAM"):
            assert append(folder, classifier.filter(SPAM_MAIL)) == {"ham": 30, "spam": 30}
        assert append("Junk", classifier.filter(SPAM_MAIL)) == {"ham": 30, "spam": 31}
        assert append("INBOX", classifier.filter(SPAM_MAIL)) == {"ham": 31, "spam": 30}


def test_the_history_of_everyones_filter_has_no_text(dovecot, cli):  # noqa: F811
    dovecot.install()
    dovecot.deliver(SPAM_MAIL)
    (event,) = cli("log", "--json", "-m", dovecot.model).json_lines()
    assert (event["verdict"], event["sender"], event["subject"]) == ("spam", "", "")
