"""What hosts' folders, labels and keywords mean, and what they must not teach."""

import email.utils
import os
import re
import shutil
import time

import pytest

import spamnb
from spamnb.sorting.accounts.account import Folder
from spamnb.sorting.rules.roles import assign_roles, class_named_like, new_class_name
from tests.sorting.conftest import kinds, label_of, lessons, only, roles
from tests.sorting.users import SEEN, a_ham, a_spam, letter, variant

pytestmark = pytest.mark.usefixtures("model")
ON_DISK_AND_ON_A_SERVER = only("maildir", "imap")
FRIEND = "Ann <ann@example.net>"
PASSES = "Authentication-Results: mx.example.org; dmarc=pass\n"
PLACEHOLDERS = [
    b"From: Microsoft Exchange Server 2010\nSubject: Retrieval using the IMAP4 protocol failed"
    b" for the following message:\n 81\n\nNo text.\n",
    b"From: Bo <bo@example.org>\nContent-Class: urn:content-classes:appointment\n\nDentist\n",
]
ROLES = {
    "junk": "Spam|[Gmail]/Spam|INBOX/Junk|Junk Email|Courrier indésirable|迷惑メール|JUNK_MAIL",
    "trash": "Deleted Items|Deleted Messages|[Gmail]/Bin|Trash/Receipts|Trash/Sent|Корзина",
    "sent": "Sent Messages|[Gmail]/Sent Mail|Sent/2019|Archive/Sent|Gesendete Elemente|已发送",
    "drafts": "Draft|Outbox|Templates|Scheduled",
    "all": "All Mail|[Gmail]/All Mail|[Google Mail]/Alle Nachrichten",
    "view": "Bulk|LearnSpam|Missed Spam|Not spam|Junk/Old|Phishing|Quarantäne|Работа/Старый спам"
    "|Missed Spam/2020|Calendar/Birthdays|Notes/2020|Sync Issues/Conflicts|[Gmail]/Wichtig"
    "|Rejects|Unsure",
    "ham": "Archive|Archive/2020|Labels/Work|Folders/Bills|Sentences|Bingo|INBOX/Family|仕事",
}


@pytest.fixture
def met(user, sort):
    """An account with a host's usual folders, which has had its first run."""
    for folder in ("Junk", "Sent", "Drafts", "Trash", "Work", "All Mail"):
        user.create(folder)
    sort()


def labelled(user, raw, *folders):
    """Deliver a message to the first folder, and show it in the others too."""
    user.add(folders[0], raw, SEEN)
    for folder in folders[1:]:
        user.copy(raw, folders[0], folder)
    return raw


def roles_of(names, **chosen):
    folders = {name: Folder(name, name) for name in names}
    found = assign_roles(folders.values(), {folders[n]: role for n, role in chosen.items()}, {})
    return {folder.name: role for folder, role in found.items()}


@pytest.mark.parametrize("role", ROLES)
def test_a_path_gives_a_role(role):
    for path in ROLES[role].split("|"):
        assert roles_of(["Junk", path])[path] == role, path


def test_bulk_is_junk_only_where_nothing_else_is():
    assert roles_of(["Bulk", "Archive"]) == {"Bulk": "junk", "Archive": "ham"}
    assert roles_of(["Bulk"], Bulk="ham") == {"Bulk": "ham"}


def test_any_folder_name_makes_a_class_of_its_own():
    names = "Reçus|Recus|Чеки|Счета|領収書|קבלות|💰|2024|Spam offers|Ham|a\nb: c|Чеки/2024"
    classes = []
    for name in [*names.split("|"), "long" * 20, "long" * 21]:
        classes.append(new_class_name(name, classes))
        assert re.fullmatch(r"(?!spam|unsure|ham$)[a-z][a-z0-9_-]{0,31}", classes[-1]), name
    assert classes[0] == "recus"
    assert len(set(classes)) == len(classes)
    assert class_named_like("INBOX/Receipts", ["ham", "spam", "receipt"]) == "receipt"
    assert class_named_like("Чеки", ["ham", "spam", *classes]) is None


@only("imap")
def test_folders_in_any_script_are_learned_as_classes(user, sort):
    mail = {"Чеки": a_ham(), "領収書": a_ham()}
    for folder, raw in mail.items():
        user.create(folder)
        user.add(folder, raw, SEEN)
    events = sort("--file", "Чеки", "--file", "領収書")
    classes = {each["folder"]: each["class"] for each in events if "class" in each}
    assert {folder: label_of(raw) for folder, raw in mail.items()} == classes
    assert len(spamnb.load().messages) == 4


@ON_DISK_AND_ON_A_SERVER
def test_a_name_that_speaks_of_spam_is_not_ham_unasked(user, sort, met):
    mail = {folder: a_spam() for folder in ("Bulk", "LearnSpam", "Missed Spam")}
    for folder, raw in mail.items():
        user.create(folder)
        user.add(folder, raw, SEEN)
    events = sort("--settle", 0)
    assert (roles(events), lessons(events)) == (dict.fromkeys(mail, "view"), [])
    assert sum("--role" in event.get("text", "") for event in events) == 3
    sort("--role", "Missed Spam=junk")
    assert [label_of(raw) for raw in mail.values()] == [None, None, "spam"]
    spam = user.deliver(a_spam())
    sort()
    assert user.where(spam) == ["Junk"]


@ON_DISK_AND_ON_A_SERVER
def test_a_role_reaches_subfolders(user, sort):
    user.create("Notes")
    user.create("Notes/2020")
    user.add("Notes/2020", ham := a_ham(), SEEN)
    assert (roles(sort())["Notes/2020"], label_of(ham)) == ("view", None)
    assert roles(sort("--role", "Notes=ham")) == {"Notes": "ham", "Notes/2020": "ham"}
    assert label_of(ham) == "ham"


@ON_DISK_AND_ON_A_SERVER
def test_exchanges_placeholders_are_not_learned_under_any_name(user, sort):
    user.create("Calendrier")
    for _ in ("first run", "later run"):
        for raw in PLACEHOLDERS:
            user.add("Calendrier", variant(raw), SEEN)
        sort()
        sort("--settle", 0)
        assert spamnb.load().messages == {"ham": 30, "spam": 30}


@pytest.mark.parametrize("keyword", ["$NotJunk", "NonJunk", "$Junk", "Junk"])
@ON_DISK_AND_ON_A_SERVER
def test_a_keyword_on_unread_mail_teaches_nothing_and_stops_nothing(user, sort, met, keyword):
    spam, ham = user.deliver(a_spam(), keyword), user.deliver(a_ham(), keyword)
    assert kinds(sort()) == ["filed"]
    user.mark("INBOX", ham, SEEN)
    assert (sort(), user.where(spam), user.where(ham)) == ([], ["Junk"], ["INBOX"])


def test_thunderbirds_keywords_teach(user, sort, met):
    junked, kept = user.deliver(a_ham(), SEEN), user.deliver(a_spam(), SEEN)
    sort()
    user.mark("INBOX", junked, "Junk")
    user.mark("INBOX", kept, "NonJunk")
    sort()
    assert (label_of(junked), label_of(kept)) == ("spam", "ham")


@ON_DISK_AND_ON_A_SERVER
def test_a_friend_whose_mail_the_host_files_stays_protected(user, sort, cli, met):
    user.add("Sent", letter(FRIEND), SEEN)
    for _ in range(3):
        user.add("Junk", filed := a_ham(sender=FRIEND))
    assert lessons(sort() + sort("--settle", 0)) == []
    assert "Junk holds 3 messages that may be good" in cli("status").out
    odd = user.deliver(a_spam(sender=FRIEND, headers=PASSES))
    assert kinds(sort()) == ["kept"]
    assert (user.where(odd), label_of(filed)) == (["INBOX"], None)


@pytest.mark.parametrize("label", ["Work", "All Mail"])
@ON_DISK_AND_ON_A_SERVER
def test_a_label_teaches_nothing_beside_the_inbox_or_trash(user, sort, met, label):
    spam = user.deliver(a_spam())
    user.copy(spam, "INBOX", label)
    read, _ = labelled(user, a_ham(), "INBOX", label), labelled(user, a_ham(), "Trash", label)
    assert (kinds(sort()), "Junk" in user.where(spam)) == (["filed"], True)
    user.move(read, "INBOX", "Trash")
    assert lessons(sort() + sort()) == []


@pytest.mark.parametrize("folder", ["Trash", "Junk"])
@only("maildir")
def test_a_label_that_outlasts_an_emptied_folder_teaches_nothing(user, sort, met, folder):
    raw = labelled(user, a_ham(), "INBOX", "Work")
    sort()
    user.move(raw, "INBOX", folder)
    sort()
    before = label_of(raw)
    user.expunge(folder, raw)
    assert (lessons(sort() + sort("--settle", 0)), label_of(raw)) == ([], before)


def test_all_mail_is_the_archive(user, sort):
    for folder in ("All Mail", "Sent", "Drafts"):
        user.create(folder)
    archived = labelled(user, a_ham(), "All Mail")
    own = [
        labelled(user, letter(FRIEND, f"<{folder}@example.org>"), folder, "All Mail")
        for folder in ("Sent", "Drafts")
    ]
    sort()
    assert [label_of(raw) for raw in (archived, *own)] == ["ham", None, None]

    new = labelled(user, a_ham(), "INBOX", "All Mail")
    labelled(user, letter("bo@example.net", "<second@example.org>"), "Sent", "All Mail")
    assert lessons(sort()) == []
    user.expunge("INBOX", new)
    assert (lessons(sort()), label_of(new)) == ([("ham", "archived")], "ham")


@only("maildir")
def test_all_mail_given_the_role_ham_does_not_make_new_spam_ham(user, sort, met):
    spam = user.deliver(a_spam())
    user.copy(spam, "INBOX", "All Mail")
    sort("--role", "All Mail=ham")
    assert (label_of(spam), user.where(spam)) == (None, ["All Mail", "Junk"])


@ON_DISK_AND_ON_A_SERVER
def test_mail_that_gmail_archives_in_place_of_deleting_is_not_ham(user, sort, met):
    seen_first = user.deliver(a_ham())
    user.copy(seen_first, "INBOX", "All Mail")
    sort()
    user.expunge("INBOX", seen_first)
    user.add("All Mail", a_ham())
    assert lessons(sort() + sort("--settle", 0)) == []


@only("maildir")
def test_a_folder_that_comes_back_from_trash_teaches_again(user, sort, met):
    user.add("Work", a_ham(), SEEN)
    sort()
    user.rename("Work", "Trash/Work")
    assert roles(sort()) == {"Trash/Work": "trash"}
    user.rename("Trash/Work", "Work")
    user.add("Work", new := a_ham(), SEEN)
    assert (roles(sort()), label_of(new)) == ({"Work": "ham"}, "ham")


@pytest.mark.parametrize("others", [0, 10])
@only("maildir")
def test_a_deleted_junk_passes_its_role_to_no_folder(user, sort, met, others):
    rescued, *_ = (user.deliver(a_spam()) for _ in range(1 + others))
    sort()
    sort()
    user.create("Bank")
    user.move(rescued, "Junk", "Bank")
    shutil.rmtree(user.path("Junk"))
    assert (roles(sort()), label_of(rescued)) == ({"Bank": "ham"}, "ham")


@pytest.mark.parametrize("has_model", [False, True])
@only("maildir")
def test_a_folder_full_of_spam_is_not_learned_as_ham(user, sort, has_model):
    if not has_model:
        os.unlink(os.environ["SPAMNB_MODEL"])
    user.furnish()
    mail = {"Stuff": [a_spam() for _ in range(20)], "Work": [a_ham() for _ in range(20)]}
    for folder, own in mail.items():
        user.create(folder)
        for raw in own:
            user.add(folder, raw, SEEN)
    assert any("Stuff holds spam" in event.get("text", "") for event in sort())
    assert [set(map(label_of, own)) for own in mail.values()] == [{None}, {"ham"}]


@only("maildir")
def test_a_backups_copy_in_junk_does_not_reverse_a_rescue(user, sort, met):
    user.add("Junk", raw := a_ham())
    sort()
    user.move(raw, "Junk", "INBOX")
    sort()
    user.add("Junk", raw)
    assert lessons(sort() + sort("--settle", 0)) == []
    user.move(raw, "INBOX", "Work")
    assert lessons(sort() + sort("--settle", 0)) == []
    user.expunge("Junk", raw)
    sort()
    user.move(raw, "Work", "Junk")
    assert lessons(sort()) == [("spam", "moved to Junk")]


@only("maildir")
def test_an_import_that_dates_old_mail_today_is_not_filed(user, sort, met):
    def received(days_ago):
        date = email.utils.formatdate(time.time() - days_ago * 86_400)
        return user.deliver(a_spam(headers=f"Received: from a by mx.example.org; {date}\n"))

    mail = [received(900), received(20), received(2), received(0)]
    sort()
    assert [user.where(raw)[0] for raw in mail] == ["INBOX", "INBOX", "Junk", "Junk"]


@ON_DISK_AND_ON_A_SERVER
def test_two_sorters_do_not_take_each_others_moves_for_the_users(user, sort, cli, met, tmp_path):
    shutil.copy(os.environ["SPAMNB_MODEL"], other := tmp_path / "other.npz")
    sort("-m", other)
    cli("block", "-m", other, "example.net")
    seen_first = user.deliver(a_ham(sender=FRIEND))
    sort()
    unseen, put_back = user.deliver(a_ham(sender=FRIEND)), user.deliver(a_spam())
    assert kinds(sort("-m", other)) == ["filed"] * 3
    user.mark("Junk", unseen, SEEN)
    user.move(put_back, "Junk", "INBOX")
    assert (lessons(sort()), user.where(put_back)) == ([], ["INBOX"])
    user.move(seen_first, "Junk", "INBOX")
    assert lessons(sort()) == [("ham", "moved out of Junk")]
