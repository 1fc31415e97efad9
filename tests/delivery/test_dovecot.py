"""The printed configuration in a real Dovecot. `.ci/run` runs these under both versions."""

import shutil
import tempfile
from pathlib import Path

import pytest
from imapclient import imap_utf7

import spamnb
from spamnb.setup.quoting import quote
from spamnb.setup.site import Site
from tests.delivery.dovecot import Dovecot
from tests.delivery.servers import RECEIPTS, train_with_receipts
from tests.support import A_HAM, A_SPAM, UNSURE

HAM_MAIL, SPAM_MAIL = A_HAM.read_bytes(), A_SPAM.read_bytes()


@pytest.fixture
def dovecot(trained, spamnb_program):
    with tempfile.TemporaryDirectory() as folder:
        scratch = Dovecot(Path(folder), spamnb_program)
        shutil.copy(trained, scratch.model)
        scratch.configure()
        yield scratch


def on_wire(folder):
    return quote(imap_utf7.encode(folder).decode(), '"')


def contents(imap, folder):
    imap.select(on_wire(folder))
    found = [
        part for part in imap.fetch("1:*", "(FLAGS BODY.PEEK[])")[1] if isinstance(part, tuple)
    ]
    return [(b"\\Flagged" in flags, raw.replace(b"\r\n", b"\n")) for flags, raw in found]


def send_first(dovecot, imap, verb, source, target):
    """Gives what the model knows afterwards."""
    imap.create(on_wire(target))
    imap.select(on_wire(source))
    assert imap.xatom(verb, "1", on_wire(target))[0] == "OK"
    dovecot.wait_for_lessons()
    return spamnb.load(dovecot.model).messages


@pytest.mark.parametrize("junk", ["Junk", "Müll {neu} #1"])
def test_dovecot_files_marks_learns_and_survives(junk, dovecot):
    classifier = spamnb.load(dovecot.model)
    dovecot.install(junk)
    with dovecot.running() as imap:
        for raw in (HAM_MAIL, SPAM_MAIL, UNSURE):
            dovecot.deliver(raw)
        assert contents(imap, junk) == [(False, classifier.filter(SPAM_MAIL))]
        expected = [(False, classifier.filter(HAM_MAIL)), (True, classifier.filter(UNSURE))]
        assert contents(imap, "INBOX") == expected
        assert send_first(dovecot, imap, "MOVE", junk, "Trash") == {"ham": 30, "spam": 30}
        assert send_first(dovecot, imap, "MOVE", "INBOX", junk) == {"ham": 30, "spam": 31}
        assert send_first(dovecot, imap, "MOVE", junk, "INBOX") == {"ham": 31, "spam": 30}

        dovecot.model.unlink()
        dovecot.deliver(stamped := classifier.filter(SPAM_MAIL))
        assert contents(imap, "INBOX")[-1] == (False, stamped)


def test_an_extra_class_is_filed_and_new_folders_are_subscribed(dovecot, cli):
    classifier = train_with_receipts(dovecot.model)
    assert 'create "Receipts"' in cli("setup", "dovecot", "-m", dovecot.model).out
    dovecot.install(receipts="Receipts")
    with dovecot.running() as imap:
        assert imap.lsub()[1] == [None]
        for raw in (HAM_MAIL, SPAM_MAIL, RECEIPTS[0]):
            dovecot.deliver(raw)
        assert sorted(line.split()[-1] for line in imap.lsub()[1]) == [b"Junk", b"Receipts"]
        for folder, raw in {"INBOX": HAM_MAIL, "Junk": SPAM_MAIL, "Receipts": RECEIPTS[0]}.items():
            assert contents(imap, folder) == [(False, classifier.filter(raw))]


def test_no_trash_folder_teaches_ham(dovecot):
    dovecot.install()
    names = """Papierkorb|Corbeille|LIXEIRA|Корзина|Éléments supprimés|Çöp Kutusu|ゴミ箱|Scrap|Spam
    |Deleted_Items|INBOX.Papelera|Work.Trash|Trash.2024"""
    with dovecot.running() as imap:
        dovecot.deliver(SPAM_MAIL)
        for name in map(str.strip, names.split("|")):
            assert send_first(dovecot, imap, "COPY", "Junk", name)["ham"] == 30, name
        assert send_first(dovecot, imap, "COPY", "Junk", "Junket") == {"ham": 31, "spam": 30}


SITES_OWN = {
    "2.3": """
protocol imap {{
  mail_plugins = $mail_plugins imap_zlib
}}
plugin {{
  sieve_plugins = sieve_imapsieve sieve_extprograms
  sieve_global_extensions = +editheader +vnd.dovecot.pipe
  sieve_extensions = +vnd.dovecot.filter
  sieve = {home}/user.sieve
  sieve_pipe_bin_dir = {home}/own-bin
  sieve_before = {home}/own-deliver.sieve
  imapsieve_mailbox1_name = Junk
  imapsieve_mailbox1_causes = COPY
  imapsieve_mailbox1_before = file:{home}/own-report.sieve
  imapsieve_mailbox2_name = *
  imapsieve_mailbox2_from = Junk
  imapsieve_mailbox2_causes = COPY
  imapsieve_mailbox2_before = file:{home}/own-report.sieve
}}
""",
    "2.4": """
sieve_plugins {{
  sieve_imapsieve = yes
  sieve_extprograms = yes
}}
sieve_global_extensions {{
  editheader = yes
}}
sieve_extensions {{
  vnd.dovecot.filter = yes
}}
sieve_script personal {{
  path = {home}/user.sieve
}}
sieve_pipe_bin_dir = {home}/own-bin
sieve_script own {{
  type = before
  path = {home}/own-deliver.sieve
}}
mailbox Junk {{
  sieve_script own-report {{
    type = before
    cause = copy
    path = {home}/own-report.sieve
  }}
}}
""",
}


def test_a_sites_own_rules_go_on_working(dovecot):
    home = dovecot.home
    dovecot.configure(SITES_OWN[dovecot.version] + "default_vsz_limit = 2G\n")
    (home / "own-deliver.sieve").write_text('require "editheader"; addheader "X-Own" "yes";')
    (home / "own-report.sieve").write_text('require ["vnd.dovecot.pipe", "copy"]; pipe :copy "r";')
    (home / "user.sieve").write_text(
        'require ["vnd.dovecot.filter", "imap4flags"]; addflag "\\\\Flagged";'
    )
    (home / "own-bin").mkdir()
    (home / "own-bin" / "r").write_text(f"#!/bin/sh\ncat > {home}/reported\n")
    (home / "own-bin" / "r").chmod(0o755)
    first = dovecot.recipe()
    assert first.count("vsz_limit = 2048 M") == 2
    dovecot.install()
    assert dovecot.recipe() == first  # ours are not taken for the site's
    with dovecot.running() as imap:
        dovecot.deliver(HAM_MAIL)
        ((flagged, stored),) = contents(imap, "INBOX")
        assert flagged
        assert b"X-Own: yes" in stored
        assert b"X-Spamnb: ham" in stored
        assert send_first(dovecot, imap, "MOVE", "INBOX", "Junk") == {"ham": 30, "spam": 31}
        assert b"X-Own: yes" in (home / "reported").read_bytes()
        assert send_first(dovecot, imap, "MOVE", "Junk", "INBOX") == {"ham": 31, "spam": 30}
        assert b"COMPRESS" in imap.capability()[1][0]  # from the site's own plugin, in 2.3


def test_the_installed_version_is_the_default(dovecot, cli, monkeypatch):
    monkeypatch.setenv("CONFIG_FILE", str(dovecot.home / "dovecot.conf"))
    usual = cli("setup", "dovecot").out
    assert f"for Dovecot {dovecot.version} " in usual
    for version in ("2.3", "2.4"):
        printed = cli("setup", "dovecot", "--dovecot-version", version).out
        assert ("plugin {" in printed) == (version == "2.3")
        assert (printed == usual) == ("merge them" not in printed) == (version == dovecot.version)
    cli("setup", "dovecot", "--junk", "100%").assert_refused("without %")


def test_check_runs_within_the_sites_limit_on_memory(dovecot, model, cli, monkeypatch):
    monkeypatch.setenv("CONFIG_FILE", str(dovecot.home / "dovecot.conf"))
    before = model.read_bytes()
    dovecot.configure("default_vsz_limit = 64M\n")
    cli("setup", "dovecot", "--check").assert_refused("64 MB", "vsz_limit")
    dovecot.install()
    assert cli("setup", "dovecot", "--check").status == 0
    assert model.read_bytes() == before


@pytest.mark.parametrize(
    ("size", "megabytes"),
    [("", 256), ("512 M", 512), ("1G", 1024), ("1048576 B", 1), ("unlimited", float("inf"))],
)
def test_sizes_as_doveconf_prints_them(size, megabytes):
    assert Site("2.3", {"default_vsz_limit": size}).megabytes("imap") == megabytes


def test_only_filed_spam_that_is_appended_to_a_good_folder_teaches_ham(dovecot):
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


def test_the_history_of_everyones_filter_has_no_text(dovecot, cli):
    dovecot.install()
    dovecot.deliver(SPAM_MAIL)
    (event,) = cli("log", "--json", "-m", dovecot.model).json_lines()
    assert (event["verdict"], event["sender"], event["subject"]) == ("spam", "", "")


def test_a_move_by_sort_teaches_nothing_and_the_users_next_move_does(dovecot):
    dovecot.install()

    def move(source, target, flags=None):
        imap.select(source)
        if flags:
            imap.store("1", "+FLAGS", f"({flags})")
        counts = send_first(dovecot, imap, "MOVE", source, target)
        return counts["ham"] - 30, counts["spam"] - 30

    with dovecot.running() as imap:
        dovecot.deliver(SPAM_MAIL)
        assert move("Junk", "INBOX", "$SpamnbMoved") == (0, 0)
        assert move("INBOX", "Junk", "$SpamnbMoved") == (0, 0)
        assert move("Junk", "INBOX") == (1, 0)
        imap.select("INBOX")
        assert b"$SpamnbSorted" in imap.fetch("1", "FLAGS")[1][0]
        # A `sort` that works in the Maildir itself leaves a keyword that Sieve has not seen.
        assert move("INBOX", "Junk", r"$SpamnbMoved \Seen") == (0, 1)
