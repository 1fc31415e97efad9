"""The printed configurations, run by the real delivery agents."""

import mailbox
import os
import re
import subprocess

import pytest

import spamnb
from tests.delivery.servers import RECEIPTS, train_with_receipts
from tests.support import A_HAM, A_SPAM, ROOT, SPAM, UNSURE, process, program

HAM_MAIL, SPAM_MAIL = A_HAM.read_bytes(), A_SPAM.read_bytes()


def stored(maildir):
    return sorted(path.read_bytes().rstrip() for path in maildir.glob("new/*"))


def stamped(classifier, raw):
    return classifier.filter(raw).rstrip().replace(b"\nX-Unheard", b"\nX-Label: unsure\nX-Unheard")


def deliver(agent, recipe, home, *messages, default=None):
    rules = home / "rules"
    default = default or f"{home}/Maildir/"
    rules.write_bytes(f'HOME="{home}"\nMAILDIR="{home}"\nDEFAULT="{default}"\n'.encode() + recipe)
    rules.chmod(0o600)
    for raw in messages:
        command = [program(agent), *["-m"] * (agent == "procmail"), rules]
        subprocess.run(command, input=raw, cwd=home, env={"HOME": str(home)}, check=True)


@pytest.fixture
def inbox(tmp_path):
    mailbox.Maildir(tmp_path / "Maildir")
    return tmp_path / "Maildir"


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
@pytest.mark.parametrize("name", ["plain", 'it\'s a "$HOME" `x`; #\\ é'])
def test_spam_is_filed_and_unsure_mail_marked(agent, name, model, inbox, tmp_path):
    classifier, junk = spamnb.load(model), tmp_path / f"junk {name}"
    recipe = process(
        "setup", agent, "-m", model.rename(tmp_path / name), "--junk", f"{junk}/"
    ).stdout
    deliver(agent, recipe, tmp_path, HAM_MAIL, b"x-spamnb: ham;\n" + SPAM_MAIL, UNSURE)
    assert stored(junk) == [stamped(classifier, SPAM_MAIL)]
    assert stored(inbox) == [stamped(classifier, HAM_MAIL), stamped(classifier, UNSURE)]


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_without_a_model_mail_is_delivered_intact(agent, inbox, tmp_path):
    deliver(agent, process("setup", agent).stdout, tmp_path, SPAM_MAIL)
    assert stored(inbox) == [SPAM_MAIL.rstrip()]


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_good_mail_that_quotes_our_header_stays_in_the_inbox(agent, model, inbox, tmp_path):
    quoted = b"X-Spamnb: spam; probability=0.9987\n"
    crlf = (HAM_MAIL + quoted).replace(b"\n", b"\r\n")
    recipe = process("setup", agent).stdout
    deliver(agent, recipe, tmp_path, crlf, quoted + HAM_MAIL)
    model.unlink()
    deliver(agent, recipe, tmp_path, crlf, quoted + HAM_MAIL)
    assert len(stored(inbox)) == 4


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_good_mail_goes_to_the_maildir_unless_the_user_names_a_place(agent, model, inbox, tmp_path):
    recipe, other = process("setup", agent).stdout, mailbox.Maildir(tmp_path / "other")
    deliver(agent, recipe, tmp_path, HAM_MAIL, default="/var/mail/no/such/mbox")
    deliver(agent, recipe, tmp_path, HAM_MAIL, default=f"{tmp_path}/other/")
    assert (len(stored(inbox)), len(other)) == (1, 1)


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
@pytest.mark.parametrize(
    ("setting", "folder"),
    [(None, ".Unsure"), ("Später/Maybe", ".Sp&AOQ-ter.Maybe"), ("old", ".INBOX.Old"), ("off", "")],
)
def test_doubtful_mail_goes_where_sort_puts_it(agent, setting, folder, model, inbox, tmp_path, cli):
    if setting:
        for name in (".Junk", ".INBOX.Old"):
            mailbox.Maildir(inbox / name)
        assert cli("sort", inbox, "--unsure", setting).status == 0
    recipe = process("setup", agent).stdout.replace(b" filter ", b" filter --spam-cutoff 1 ")
    deliver(agent, recipe, tmp_path, SPAM_MAIL)
    (filed,) = stored(inbox / folder)
    assert re.match(rb"X-Spamnb: unsure; probability=[\d.]+; doubtful=yes", filed)


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_the_manuals_recipes_tag_spam_and_mark_it_as_read(agent, model, inbox, tmp_path):
    blocks = re.findall(r"(?s)```(\w*)\n(.*?)```", (ROOT / "docs/delivery.md").read_text())
    (tag,) = (text for kind, text in blocks if kind == agent and "[SPAM]" in text)
    before, flag = {"procmail": ("  :0\n", ""), "maildrop": ("    to ", 'FLAGS="S"\n')}[agent]
    recipe = process("setup", agent).stdout.decode().replace(before, tag + flag + before, 1)
    quoting = SPAM_MAIL + b"Subject: in the body\n"
    deliver(agent, recipe.encode(), tmp_path, HAM_MAIL, quoting.replace(b"\n", b"\r\n"))
    for line in (text for kind, text in blocks if kind == "crontab" and agent == "procmail"):
        subprocess.run(line.split(" ", 5)[5], shell=True, env={"HOME": str(tmp_path)}, check=True)
    (filed,) = inbox.glob(".Junk/cur/*:2,S")
    assert filed.read_bytes().count(b"Subject: [SPAM] ") == 1
    assert b"[SPAM]" not in stored(inbox)[0]
    for raw in (quoting, filed.read_bytes()):
        spamnb.learn(raw, "spam", model)
    assert spamnb.load(model).messages["spam"] == 31


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_without_a_maildir_spam_goes_to_an_mbox(agent, model, tmp_path):
    # maildrop writes its own `From ` line.
    envelope = b"From a@example.org Tue Mar  4 09:15:00 2025\n" * (agent == "procmail")
    deliver(
        agent, process("setup", agent).stdout, tmp_path, envelope + SPAM_MAIL, envelope + SPAM_MAIL
    )
    assert [one["X-Spamnb"][:5] for one in mailbox.mbox(tmp_path / "Junk")] == ["spam;"] * 2


@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_an_extra_class_is_filed_beside_junk_and_spam_comes_first(agent, inbox, tmp_path):
    classifier = train_with_receipts(tmp_path / "model.npz")
    # procmail takes this line of a CRLF message's body for a header.
    forged = (SPAM_MAIL + b"X-Spamnb: receipts;\n").replace(b"\n", b"\r\n")
    deliver(agent, process("setup", agent).stdout, tmp_path, HAM_MAIL, RECEIPTS[0], forged)
    assert stored(inbox) == [stamped(classifier, HAM_MAIL)]
    assert stored(inbox / ".Receipts") == [stamped(classifier, RECEIPTS[0])]
    assert stored(inbox / ".Junk") == [stamped(classifier, forged)]


@pytest.mark.parametrize(
    ("agent", "junk", "rule"),
    [
        ("procmail", "Spam", "X-Spamnb: receipts;\n  Receipts\n"),
        ("procmail", "/mail/a.b/Junk/", "X-Spamnb: receipts;\n  /mail/a.b/Receipts/\n"),
        ("dovecot", "INBOX.Spam", 'fileinto :create "INBOX.Receipts";'),
        ("dovecot", "INBOX/Spam", 'fileinto :create "INBOX/Receipts";'),
    ],
)
def test_a_class_gets_a_folder_in_the_style_of_junk(agent, junk, rule, cli, tmp_path):
    train_with_receipts(tmp_path / "model.npz")
    assert rule in cli("setup", agent, "--junk", junk).out


def test_a_damaged_model_still_gets_its_recipe_for_spam(cli, model):
    os.truncate(model, 1000)
    status, out, err = cli("setup", "procmail")
    assert status == 0
    assert "X-Spamnb: spam;" in out
    assert "no rules for extra classes" in err


def test_the_readmes_recipe(model, inbox, tmp_path):
    (tmp_path / ".local" / "bin").mkdir(parents=True)
    installed = re.search(rb"\| (\S+) filter", process("setup", "procmail").stdout)[1]
    (tmp_path / ".local" / "bin" / "spamnb").symlink_to(os.fsdecode(installed))
    recipe = re.search(rb"```procmail\n(.*?)```", (ROOT / "README.md").read_bytes(), re.S)[1]
    deliver("procmail", recipe, tmp_path, SPAM_MAIL)
    assert stored(inbox) == [SPAM_MAIL.rstrip()]
    classifier = spamnb.load(model)
    classifier.save(tmp_path / ".local" / "share" / "spamnb" / "model.npz")
    deliver("procmail", recipe, tmp_path, HAM_MAIL, SPAM_MAIL)
    assert stored(inbox / ".Junk") == [stamped(classifier, SPAM_MAIL)]
    assert stamped(classifier, HAM_MAIL) in stored(inbox)


@pytest.mark.parametrize("agent", ["procmail", "maildrop", "dovecot"])
def test_check_says_what_is_wrong(agent, cli):
    cli("setup", agent, "--check").assert_refused("no model", "spamnb train")
    cli("learn", "--spam", SPAM)
    status, out, _ = cli("setup", agent, "--check")
    assert status == 0
    assert "10 more ham" in out


def test_a_line_break_in_a_path_cannot_add_a_rule(cli):
    cli("setup", "procmail", "--junk", "Junk\n:0\n/dev/null").assert_refused("control character")
