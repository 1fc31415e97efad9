import bz2
import gzip
import lzma
import mailbox
import os
import tracemalloc
from collections import Counter
from importlib import import_module

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamnb.stores.reader import Reader
from spamnb.stores.streams import ZSTD
from tests.support import HAM, SPAM, body_words, folder_of, mail, read_all

zstd = import_module(ZSTD)
ENVELOPE = b"From a@example.org Tue Mar  4 09:15:00 2025\n"
MESSAGES = [*read_all(HAM)[:4], mail("one\n\nFrom here on\n>From there\nend")]


def mbox_of(*messages):
    return b"".join(ENVELOPE + raw + b"\n" for raw in messages)


def write_with(store_type):
    def write(path, messages):
        store = store_type(path)
        for raw in messages:
            store.add(raw)
        store.close()

    return write


def write_emlx(path, messages, flags=0):
    (path / "Messages").mkdir(parents=True, exist_ok=True)
    for number, raw in enumerate(messages):
        plist = b"<plist><dict><key>flags</key>\n<integer>%d</integer></dict></plist>" % flags
        (path / "Messages" / f"{flags}{number}.emlx").write_bytes(
            b"%-10d\n" % len(raw) + raw + plist
        )


STORES = {
    "folder": folder_of,
    "nested": lambda path, messages: folder_of(path / "a" / "b", messages),
    "maildir": write_with(mailbox.Maildir),
    "mbox": write_with(mailbox.mbox),
    "mh": write_with(mailbox.MH),
    "emlx": write_emlx,
    "unquoted mbox": lambda path, messages: path.write_bytes(mbox_of(*messages)),
    "crlf mbox": lambda path, messages: path.write_bytes(
        mbox_of(*messages).replace(b"\n", b"\r\n")
    ),
    "gzip": lambda path, messages: path.write_bytes(gzip.compress(mbox_of(*messages))),
    "bzip2": lambda path, messages: path.write_bytes(bz2.compress(mbox_of(*messages))),
    "xz": lambda path, messages: path.write_bytes(lzma.compress(mbox_of(*messages))),
    "zstd": lambda path, messages: path.write_bytes(zstd.compress(mbox_of(*messages))),
    "zstd files": lambda path, messages: folder_of(path, map(zstd.compress, messages)),
    "cr mbox": lambda path, messages: path.write_bytes(
        mbox_of(*messages).replace(b"\r\n", b"\n").replace(b"\n", b"\r")
    ),
    "mmdf": write_with(mailbox.MMDF),
    "bare mmdf": lambda path, messages: path.write_bytes(
        b"".join(b"\1\1\1\1\n%s\1\1\1\1\n" % raw for raw in messages)
    ),
    "gzipped files": lambda path, messages: folder_of(path, map(gzip.compress, messages)),
}


def read(path, label=""):
    reader = Reader()
    return list(reader.read([str(path)], label)), reader.skipped


@pytest.mark.parametrize("name", STORES)
def test_every_store_gives_the_same_scores_and_the_same_identities(name, tmp_path, cli, model):
    plain = folder_of(tmp_path / "plain", MESSAGES)
    STORES[name](tmp_path / "store", MESSAGES)
    expected, found = (
        sorted(row["log_odds"] for row in cli("classify", "--json", path).json_lines())
        for path in (plain, tmp_path / "store")
    )
    assert found == expected
    cli("learn", "--ham", plain)
    assert "Learned 0 as ham; 5 needed no change" in cli("learn", "--ham", tmp_path / "store").out


LINES = [
    "From here",
    "From bob@example.org Tue Mar  4 09:15:00 2025",
    ">From x",
    "",
    "a b",
    "Note: x",
]


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(LINES)), min_size=1, max_size=4),
    st.sampled_from(list(STORES)),
)
def test_stores_keep_the_words_of_any_body(tmp_path_factory, bodies, name):
    messages = [mail("\n".join(lines)) for lines in bodies]
    path = tmp_path_factory.mktemp("store") / "store"
    STORES[name](path, messages)
    assert sorted(body_words(one.raw) for one in read(path)[0]) == sorted(map(body_words, messages))


def test_sources_name_the_place_in_an_mbox_and_can_be_given_back(tmp_path):
    (tmp_path / "box").write_bytes(mbox_of(*MESSAGES[:2]))
    mails, _ = read(tmp_path / "box")
    assert [one.source for one in mails] == [f"{tmp_path}/box:1", f"{tmp_path}/box:2"]
    assert read(mails[1].source)[0] == [mails[1]]


def test_an_eml_file_and_standard_input_are_one_message(tmp_path, cli, model):
    (tmp_path / "a.eml").write_bytes(mbox_of(*MESSAGES))
    assert len(read(tmp_path / "a.eml")[0]) == 1
    assert len(cli("classify", "--json", stdin=mbox_of(*MESSAGES)).json_lines()) == 1


@pytest.mark.parametrize(("error", "messages"), [(0, 2), (-20, 3), (10**6, 3)])
def test_content_length_is_trusted_only_if_a_separator_follows(error, messages, tmp_path):
    body = b"quoting:\n\n" + ENVELOPE + mail("inner message text")
    outer = mail(body, headers=f"Content-Length: {len(body) + 1 + error}\n")
    (tmp_path / "box").write_bytes(mbox_of(outer, mail("next")))
    assert len(read(tmp_path / "box")[0]) == messages


@pytest.mark.parametrize(
    "body",
    [
        b"From 3f2a9c Mon Sep 17 00:00:00 2001\nFrom: b@example.org\nSubject: [PATCH] x\n\ndiff",
        b"From Monday 5 10:30 we are closed\nTo: all staff",
        b"--b\nContent-Type: message/rfc822\n\n" + ENVELOPE + mail("forwarded"),
    ],
)
def test_what_only_looks_like_a_separator_splits_nothing(body, tmp_path):
    (tmp_path / "box").write_bytes(mbox_of(mail(b"see\n\n" + body), mail("next")))
    assert len(read(tmp_path / "box")[0]) == 2


def test_deleted_and_pseudo_messages_are_skipped_and_counted(tmp_path):
    marks = ["X-IMAP: 1 2", "X-Status: AD", "X-Mozilla-Status: 0009", "X-Mozilla-Status2: 00200000"]
    kept = mail("kept", headers="X-Mozilla-Status: 0001\nX-Status: F\n")
    (tmp_path / "Inbox").write_bytes(mbox_of(*(mail("x", headers=f"{m}\n") for m in marks), kept))
    (tmp_path / "Inbox.msf").write_bytes(b"// index")
    (tmp_path / "README").write_bytes(b"Note: just some notes")
    write_emlx(tmp_path / "Apple.mbox", [mail("x")], flags=2)
    mails, skipped = read(tmp_path)
    assert [body_words(one.raw) for one in mails] == [["kept"]]
    assert skipped == Counter(
        {
            "trashed or expunged": 4,
            "folder's internal data": 1,
            "index or hidden file": 1,
            "not mail": 1,
        }
    )


def test_a_maildir_is_its_own_cur_and_new(tmp_path):
    for name in ["cur/1:2,S", "new/2", "cur/3:2,ST", "tmp/4", ".Junk/cur/5", "dovecot.index"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(mail(name))
    mails, skipped = read(tmp_path)
    assert [os.path.basename(one.source) for one in mails] == ["1:2,S", "2"]
    assert skipped.total() == len(skipped) == 4


@pytest.mark.parametrize("label", ["Spam", "Opened,Spam", "=?UTF-8?B?0KHQv9Cw0Lw=?="])
def test_gmails_spam_is_never_ham(label, tmp_path):
    gmail_export(tmp_path / "all.mbox", label, "Inbox,Not Spam")
    assert [one.source[-2:] for one in read(tmp_path / "all.mbox", "ham")[0]] == [":2"]
    assert len(read(tmp_path / "all.mbox")[0]) == 2


def gmail_export(path, *labels):
    envelope = b"From 1@xxx Tue Mar 04 09:15:00 +0000 2025\n"
    mails = [mail(f"word{n}", headers=f"X-Gmail-Labels: {one}\n") for n, one in enumerate(labels)]
    path.write_bytes(b"".join(envelope + raw + b"\n" for raw in mails))
    return path


def test_a_whole_gmail_export_gives_each_class_its_own_mail(tmp_path, cli):
    export = gmail_export(tmp_path / "all.mbox", "Inbox", "Sent", "Spam", "Trash", "Archived")
    assert "Learned 3 ham, 1 spam" in cli("train", export, export).out
    cli("learn", "--spam", export)
    assert cli("info", "--json").json()["messages"] == {"ham": 3, "spam": 1}
    assert "moved from spam to ham" in cli("learn", "--ham", f"{export}:3").out
    assert "moved from ham to spam" in cli("learn", "--spam", f"{export}:1").out
    cli("learn", "--spam", f"{export}:9").assert_refused("no message 9")


def test_the_export_of_one_gmail_label_can_be_spam(tmp_path, cli):
    export = gmail_export(tmp_path / "missed.mbox", "Inbox,Missed", "Missed")
    assert len(read(export, "spam")[0]) == 2
    cli("train", export, export).assert_refused("both ham and spam")


@pytest.mark.parametrize("name", ["Subscriptions", "dovecot-users", "dovecot.mbox", "lists.dat"])
def test_an_mbox_is_read_even_if_named_like_an_index(name, tmp_path):
    gmail_export(tmp_path / name, "Inbox", "Sent")
    (tmp_path / "dovecot.index.cache").write_bytes(b"\1\nSubject: a cached header\n")
    assert len(read(tmp_path)[0]) == 2


def test_an_mbox_on_standard_input_is_learned_message_by_message(tmp_path, cli):
    one, two = (gmail_export(tmp_path / "box", *["Inbox"] * n).read_bytes() for n in (1, 2))
    cli("learn", "--ham", stdin=two)
    assert cli("info", "--json").json()["messages"] == {"ham": 2, "spam": 0}
    assert "looks like an mbox" not in cli("classify", stdin=one).err
    assert "looks like an mbox" in cli("classify", stdin=two).err


def test_spam_inside_the_ham_folder_is_only_spam(tmp_path, cli):
    ham = folder_of(tmp_path / "mail", read_all(HAM)[:3])
    ran = cli("train", ham, folder_of(ham / "junk", read_all(SPAM)[:2]))
    assert "Learned 3 ham, 2 spam" in ran.out
    assert "both labels" not in ran.err


@pytest.mark.parametrize(
    ("magic", "tool"), [(b"\xd0\xcf\x11\xe0", "msgconvert"), (b"!BDN", "readpst")]
)
def test_outlook_files_get_advice(magic, tool, tmp_path, cli, model):
    (tmp_path / "export").write_bytes(magic + bytes(600))
    cli("classify", tmp_path / "export").assert_refused("Outlook", tool)


def test_odd_names_loops_pipes_and_damage_are_survived(tmp_path, cli, model):
    folder = folder_of(tmp_path / "mail", [mail("x")])
    (folder / os.fsdecode(b"\xff\n\x1b[31m.eml")).write_bytes(mail("y"))
    (folder / "loop").symlink_to(folder)
    (folder / "dangling").symlink_to("nowhere")
    (folder / "cut.gz").write_bytes(gzip.compress(mbox_of(*MESSAGES))[:50])
    os.mkfifo(folder / "pipe")
    status, out, err = cli("classify", folder)
    assert (status, len(out.splitlines())) == (0, 2)
    assert "\x1b" not in out
    assert "cut.gz" in err
    assert "dangling" in err


def test_a_file_that_vanishes_is_counted(tmp_path):
    folder, reader = folder_of(tmp_path / "mail", MESSAGES[:3]), Reader()
    mails = reader.read([str(folder)])
    next(mails)
    (folder / "001.eml").unlink()
    assert len(list(mails)) == 1
    assert reader.skipped == {"vanished": 1}


def test_an_mbox_is_streamed(tmp_path):
    (tmp_path / "box").write_bytes(mbox_of(mail("word " * 4000)) * 1000)
    tracemalloc.start()
    count = sum(1 for _ in Reader().read([str(tmp_path / "box")]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000
    assert peak < (tmp_path / "box").stat().st_size / 10


def test_an_mbox_saved_as_utf_16_is_split(tmp_path):
    (tmp_path / "box").write_text(mbox_of(mail("één"), mail("two")).decode(), "utf-16")
    assert [body_words(one.raw) for one in read(tmp_path / "box")[0]] == [["één"], ["two"]]


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_compression_is_bounded_by_the_message_and_damage_is_named(
    pack, tmp_path, cli, model, monkeypatch
):
    monkeypatch.setattr("spamnb.stores.streams.MOST_UNPACKED", 600_000)
    path, large = tmp_path / "packed", mail(b"\n" * 700_000)
    path.write_bytes(pack(mbox_of(mail(b"\n" * 10_000)) * 100))
    assert len(read(path)[0]) == 100
    for content in (large, mbox_of(large), b"\1\1\1\1\n" + large):
        path.write_bytes(pack(content))
        cli("classify", path).assert_refused("unpacks to over 600,000")
    cli("classify", stdin=pack(large)).assert_refused("unpacks to over")
    whole = pack(MESSAGES[0])
    assert cli("classify", stdin=whole).out == cli("classify", stdin=MESSAGES[0]).out
    for damaged in (whole[:60], whole[:12] + b"\xff" * 900):
        path.write_bytes(damaged)
        cli("classify", path).assert_refused("damaged")


def test_a_folder_of_one_foreign_format_gets_one_warning(tmp_path, cli, model):
    folder = folder_of(tmp_path / "mail", [mail("x"), *[b"\xd0\xcf\x11\xe0"] * 5])
    ran = cli("classify", folder)
    assert (ran.status, ran.err.count("msgconvert")) == (0, 1)
    assert "5 unreadable" in ran.err


@pytest.mark.parametrize(
    ("folder", "inside"),
    [
        ("Trash", "cur/1"),
        ("work/Junk", "1"),
        ("Papierkorb", ""),
        ("INBOX.Spam", "1"),
        ("Deleted Messages.mbox", "mbox"),
        ("Trash.sbd", "Old"),
        ("&BCEEPwQwBDw-", "1"),
    ],
)
def test_junk_and_trash_inside_ham_are_skipped_unless_named(folder, inside, tmp_path, cli):
    ham = folder_of(tmp_path / "mail", read_all(HAM)[:3])
    special = ham / folder
    for path, raw in ((special / inside, mail("deleted")), (ham / "spam.eml", mail("about spam"))):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(mbox_of(raw))
    ran = cli("train", ham, SPAM)
    assert "Learned 4 ham" in ran.out
    assert f"skipped {special}:" in ran.err
    assert f"1 folder named {special.name}" in cli("learn", "--ham", ham).err
    assert "Learned 5 ham" in cli("train", ham, SPAM, "--ham", special).out
    assert len(read(ham)[0]) == len(read(ham, "spam")[0]) == 5


def forward(*messages):
    parts = b"".join(b"--b\nContent-Type: message/rfc822\n\n%s\n" % raw for raw in messages)
    return mail(b"--b\n\nPlease learn these.\n%s--b--" % parts, "multipart/mixed; boundary=b")


def test_attached_messages_are_learned_and_the_cover_note_is_not(tmp_path, cli):
    covers = folder_of(tmp_path / "covers", [forward(*MESSAGES[:3]), forward()])
    ran = cli("learn", "--spam", "--attached", covers)
    assert "000.eml#3: learned as spam" in ran.out
    assert f"no message is attached to {covers}/001.eml" in ran.err
    plain = folder_of(tmp_path / "plain", MESSAGES[:3])
    assert "3 needed no change. The model has 0 ham, 3 spam" in cli("learn", "--spam", plain).out
    cli("learn", "--spam", "--attached", stdin=forward()).assert_refused("no message is attached")
    assert "Forgot 3" in cli("forget", "--attached", covers / "000.eml").out


@pytest.mark.parametrize(
    ("opening", "kept"), [(b"My archive\n\n", 0), (b"a body's end\n\n", 0), (mail("a") + b"\n", 1)]
)
def test_an_mbox_that_starts_with_no_separator_is_still_split(opening, kept, tmp_path):
    (path := tmp_path / "piece.mbox").write_bytes(opening + mbox_of(*MESSAGES[:3]))
    reader = Reader()
    found = [one.raw for one in reader.read([str(path)])]
    assert found == [opening] * kept + [mbox_of(raw) for raw in MESSAGES[:3]]
    assert reader.skipped["not mail"] == 1 - kept


@pytest.mark.parametrize("name", ["cur/1.host:2,S", "a.eml"])
def test_bytes_in_an_unknown_packing_are_not_mail(name, tmp_path):
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_bytes(lzma.compress(MESSAGES[0], lzma.FORMAT_ALONE))
    reader = Reader()
    assert list(reader.read([str(tmp_path)])) == []
    assert reader.skipped == {"not mail": 1}


@pytest.mark.parametrize(
    ("start", "cure"),
    [(b"\xcf\xad\x12\xfe", "undbx"), (b"*mbx*\r\n", "mailutil"), (b"\x1f\x9d", "gzip -d")],
)
def test_old_stores_are_refused_and_not_read_as_one_message(start, cure, tmp_path, cli, model):
    (path := tmp_path / "inbox").write_bytes(start + b"\n" + mbox_of(*MESSAGES))
    cli("classify", path).assert_refused(cure)
