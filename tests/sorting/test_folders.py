"""Filing wanted mail into the folders that were given to --file."""

import random

import pytest

import spamnb
from tests.sorting.conftest import kinds, label_of, labels, lessons, only
from tests.sorting.users import HAMS, SEEN, SPAMS, a_ham, a_spam, turns

TOPICS = {
    "Receipts": "order total paid invoice card delivery thanks basket refund amount",
    "Новости": "issue weekly digest articles editor stories reading edition links roundup",
}


def about(folder):
    """A message that clearly belongs in one of the folders."""
    number, words = next(turns.variant), TOPICS[folder].split()
    text = " ".join(random.Random(number).sample(words, 7))
    head = f"From: {words[0]}@{words[1]}.example\nMessage-ID: <{number}@example.org>\n"
    return f"{head}Subject: {text[:20]}\n\n{text}\n".encode()


@pytest.fixture
def furnished(user):
    user.furnish()
    for folder in TOPICS:
        user.create(folder)
        for _ in range(25):
            user.add(folder, about(folder), SEEN)


@pytest.fixture
def filing(furnished, sort):
    return sort("--file", "Receipts", "--file", "Новости")


def test_new_mail_is_filed_unread_where_it_belongs(user, sort, cli, filing):
    receipt, news = user.deliver(about("Receipts")), user.deliver(about("Новости"))
    others = [user.deliver(a_ham()), user.deliver(about("Receipts"), SEEN), user.deliver(a_spam())]
    before = labels()
    sort()
    places = [user.where(raw) for raw in (receipt, news, *others)]
    assert places == [["Receipts"], ["Новости"], ["INBOX"], ["INBOX"], ["Junk"]]
    assert (user.flags(receipt), sort(), labels()) == (["$SpamnbMoved"], [], before)
    sort("--settle", 0)
    assert label_of(receipt) == "receipts"
    (account,) = cli("status", "--json").json()["accounts"]
    assert {each["folder"]: each["filed"] for each in account["folders"]} == dict.fromkeys(
        TOPICS, 1
    )


def test_moves_teach(user, sort, filing):
    first, second = user.deliver(about("Receipts")), user.deliver(about("Receipts"))
    into = user.deliver(a_ham())
    sort()
    user.move(first, "Receipts", "Новости")
    user.move(second, "Receipts", "INBOX")
    user.move(into, "INBOX", "Receipts")
    sort()
    news = label_of(first)
    assert (label_of(second), label_of(into)) == ("ham", "receipts")
    assert spamnb.load().messages == {"ham": 31, "spam": 30, "receipts": 26, news: 26}
    user.move(into, "Receipts", "Archive")  # only tidying
    user.move(first, "Новости", "INBOX")
    assert lessons(sort()) == [("ham", "moved out of its folder")]


@only("maildir")
def test_archiving_confirms_a_filing_and_another_folder_corrects_it(user, sort, filing):
    user.create("Taxes")
    archived, corrected = user.deliver(about("Receipts")), user.deliver(about("Receipts"))
    sort()
    user.move(archived, "Receipts", "Archive")
    user.move(corrected, "Receipts", "Taxes")
    sort()
    assert (label_of(archived), label_of(corrected)) == ("receipts", "ham")


@only("maildir")
def test_a_dry_run_shows_what_it_would_be_worth(user, sort, cli, furnished):
    user.create("Random")
    for raw in HAMS[::2]:
        user.move(raw, "Archive", "Random")
    sort()
    before = labels()
    events = sort("--file", "Receipts", "--file", "Random", "--dry-run")
    worth = {e["folder"]: (e["share"], e["right"]) for e in events if e["event"] == "estimate"}
    assert worth == {"Receipts": (1, 1), "Random": (0, None)}
    assert labels() == before
    sort("--file", "Random")
    assert "nothing is filed in Random" in cli("status").out
    new = [user.deliver(a_ham()) for _ in range(10)]
    sort()
    assert [user.where(raw) for raw in new] == [["INBOX"]] * 10


@only("maildir")
def test_spam_verdicts_are_the_same_with_and_without_folders(user, sort, furnished):
    sort()
    probes = [a_ham(), a_spam(), about("Receipts")]
    before = [spamnb.load().classify(raw) for raw in probes]
    sort("--file", "Receipts")
    assert spamnb.load().messages["receipts"] == 25
    after = [spamnb.load().classify(raw) for raw in probes]
    assert [each.verdict for each in after] == ["ham", "spam", "receipts"]
    assert [each.probability for each in after] == pytest.approx(
        [each.probability for each in before], abs=0.01
    )


@only("maildir")
def test_it_works_while_there_is_too_little_spam(user, sort, furnished):
    for raw in SPAMS:
        user.expunge("Junk", raw)
    sort("--file", "Receipts")
    receipt = user.deliver(about("Receipts"))
    sort()
    assert user.where(receipt) == ["Receipts"]


@only("maildir")
def test_log_and_undo_cover_it(user, sort, cli, filing):
    receipt = user.deliver(about("Receipts"))
    sort()
    filed = cli("log", "--json").json_lines()[-1]
    clues = [clue["feature"] for clue in cli("log", filed["id"], "--json").json()["clues"]]
    assert set(clues) & set(TOPICS["Receipts"].split())
    assert "receipts" in cli("log", filed["id"]).out
    assert cli("undo", filed["id"]).status == 0
    assert (user.where(receipt), sort("--settle", 0), label_of(receipt)) == (["INBOX"], [], None)


@only("maildir")
def test_the_brake_covers_it(user, sort, filing):
    for _ in range(15):
        user.add("Receipts", about("Receipts"), SEEN)
    sort()
    before = labels()
    for path in user.files("Receipts"):
        user.move(path.read_bytes(), "Receipts", "Новости")
    assert (kinds(sort()), labels()) == (["held"], before)


@only("maildir")
def test_a_folder_can_be_renamed_and_taken_off_the_list(user, sort, filing):
    user.rename("Receipts", "Bills")
    first = user.deliver(about("Receipts"))
    sort()
    before = labels()
    second = user.deliver(about("Receipts"))
    sort("--unfile", "Bills")
    assert (user.where(first), user.where(second), labels()) == (["Bills"], ["INBOX"], before)


@only("maildir")
def test_accounts_toml_has_the_list_and_follows_changes(user, cli, furnished, tmp_path):
    cli("sort", user.root, "--save", "home")
    path = tmp_path / ".config/spamnb/accounts.toml"
    path.write_text(by_hand := path.read_text() + 'file = ["receipts", "Новости"]  # mine\n')
    cli("sort")
    assert path.read_text() == by_hand
    cli("sort", "home", "--unfile", "receipts")
    user.rename("Новости", "News")
    receipt, news = user.deliver(about("Receipts")), user.deliver(about("Новости"))
    assert (cli("sort").err, user.where(receipt), user.where(news)) == ("", ["INBOX"], ["News"])
    assert 'file = ["News"]' in path.read_text()
    path.write_text(path.read_text().replace('["News"]', "[]"))
    news = user.deliver(about("Новости"))
    assert (cli("sort").err, user.where(news)) == ("", ["INBOX"])


@only("maildir")
def test_nothing_is_filed_in_a_folder_while_corrections_against_it_are_held(user, sort, filing):
    def arrives(folder):
        raw = user.deliver(about(folder))
        sort()
        return user.where(raw)

    user.create("Taxes")
    filed = [user.deliver(about("Receipts")) for _ in range(40)]
    sort()
    for raw in filed:
        user.move(raw, "Receipts", "Taxes")
    assert (arrives("Receipts"), arrives("Новости")) == (["INBOX"], ["Новости"])
    for raw in filed:
        user.move(raw, "Taxes", "Receipts")
    assert arrives("Receipts") == ["Receipts"]


@only("maildir")
def test_only_a_folder_for_wanted_mail_can_be_given(user, cli, furnished):
    for folder in ("Junk", "Sent", "Trash", "INBOX", "Nowhere"):
        cli("sort", user.root, "--file", folder).assert_refused()


@only("maildir")
@pytest.mark.parametrize("folder", ["Receipts", "Shopping"])
def test_without_file_an_extra_class_is_not_worn_down(user, sort, cli, settled_in, folder):
    for _ in range(10):
        cli("learn", "--class", "receipt", stdin=about("Receipts"))
    user.create(folder)
    for _ in range(20):
        user.add(folder, about("Receipts"), SEEN)
    sort()
    assert spamnb.load().messages["ham"] == 30
    assert spamnb.load().classify(about("Receipts")).verdict == "receipt"
