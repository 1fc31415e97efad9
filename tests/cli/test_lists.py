"""`allow` and `block`, and each way of scoring that obeys them."""

import os
import pickle
import re
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import spamnb
from spamnb.decision.decide import decide_one
from tests.support import A_HAM, A_SPAM, HAM, SPAM, folder_of, process

FORGED = "Authentication-Results: mx.example.org; dmarc=fail header.from=friend.example\n"


def sent_by(sender, sample=A_SPAM, above=""):
    fields = rb"(?im)^(from|authentication-results):.*\n(\s.*\n)*"
    return f"{above}From: {sender}\n".encode() + re.sub(fields, b"", sample.read_bytes())


def list_of(model, raw):
    return decide_one(spamnb.Result("unsure", 0.5, 0.0), raw, [str(model)]).list_name


@pytest.mark.parametrize(
    ("sender", "expected"),
    [
        ("Ann <Ann@Friend.Example>", "allow"),
        ("ann@friend.example (Ann)", "allow"),
        ("<ann@friend.example (Ann)>", "allow"),
        ('<"ann"@friend.example.>', "allow"),
        ("Ann,\n Jr. <ann@friend.example>", "allow"),
        ("bob@friend.example", "block"),
        ("ann@mail.friend.example", "block"),
        ("bob@home.friend.example", "allow"),
        ("office@mail.school.example", "allow"),
        ("ads@school.example", "block"),
        ("office@notschool.example", None),
        ("office@school.example.bulk.example", None),
        ("school.example@bulk.example", None),
        ("office@xn--school-.example", None),
        ("<school.example>", None),
        ('"ann@friend.example" <x@bulk.example>', None),
        ("ann@friend.example <x@bulk.example>", None),
        ("x@bulk.example (ann@friend.example)", None),
        ("<x@bulk.example (@school.example)>", None),
        ("=?utf-8?q?=3Cann=40friend.example=3E?=", None),
        ("x@bulk.example\nReply-To: ann@friend.example\nSender: ann@friend.example", None),
        ("ann@friend.example, x@bulk.example", None),
        ("ann@friend.example\nFrom: x@bulk.example", None),
        ("ann@friend.example, office@school.example", "allow"),
        ("ann@friend.example\nFrom: ads@school.example", "block"),
        ("", None),
    ],
)
def test_the_most_specific_entry_for_the_address_decides(sender, expected, cli, model):
    cli("allow", "ann@friend.example", "school.example", "home.friend.example")
    cli("block", "friend.example", "ads@school.example")
    raw = sent_by(sender)
    envelope = b"From ann@friend.example Tue Mar  4 09:15:00 2025\n"
    for form in (raw, raw.replace(b"\n", b"\r\n"), envelope + raw):
        assert list_of(model, form) == expected


def test_forged_mail_is_not_allowed_but_is_blocked(cli, model):
    forged = sent_by("ann@friend.example", above=FORGED)
    cli("allow", "ann@friend.example")
    assert list_of(model, forged) is None
    cli("block", "friend.example")
    assert list_of(model, forged) == "block"


@pytest.mark.parametrize(
    ("typed", "printed", "sender"),
    [
        (" Ann@Friend.EXAMPLE ", "ann@friend.example", "ann@friend.example"),
        ('"Lee, Ann" <ann@friend.example>', "ann@friend.example", "ann@friend.example"),
        ("ann@friend.example (Ann Lee)", "ann@friend.example", "ann@friend.example"),
        ("mailto:ann@friend.example", "ann@friend.example", "ann@friend.example"),
        ("a@x.example, b@x.example,", "a@x.example\nb@x.example", "b@x.example"),
        ("@friend.example", "friend.example", "ann@friend.example"),
        ("*@friend.example", "friend.example", "ann@friend.example"),
        ("*@*.friend.example", "friend.example", "ann@a.friend.example"),
        (".friend.example.", "friend.example", "ann@a.friend.example"),
        ("BÜCHER.example", "bücher.example", "ann@xn--bcher-kva.example"),
        ("xn--bcher-kva.example", "bücher.example", "ann@bu\u0308cher.example"),
        ("*.xyz", "*.xyz", "ann@shop.xyz"),
        ("root@localhost", "root@localhost", "Cron <root@localhost>"),
    ],
)
def test_a_sender_as_people_type_it(typed, printed, sender, cli, model):
    assert cli("block", typed).status == 0
    assert (cli("block").out, cli("allow").out) == (printed + "\n", "")
    assert list_of(model, sent_by(sender)) == "block"
    cli("block", "--remove", *printed.split())
    assert cli("block").out == ""


@pytest.mark.parametrize(
    "typed",
    ["", "*", "@", "ann", "ann@", "com", "@co.uk", "news*@x.example", "https://x.example/",
     "Ann ann@x.example", "a..example", "<ann>", "x\x1b@x.example", "\udcff.example"],
)  # fmt: skip
def test_what_names_no_sender_is_refused_and_nothing_changes(typed, cli):
    cli("allow", "good.example", typed).assert_refused("domain")
    assert cli("allow").out == ""


def test_a_sender_is_on_one_list_and_comes_off_only_that(cli):
    cli("allow", "ann@friend.example")
    cli("block", "ann@friend.example")
    assert "is not on the allow list" in cli("allow", "--remove", "ann@friend.example").err
    assert (cli("allow").out, cli("block").out) == ("", "ann@friend.example\n")


@pytest.mark.parametrize("is_young", [False, True])
def test_every_way_of_scoring_obeys(is_young, cli, model, tmp_path):
    if is_young:
        model.unlink()
        cli("learn", "--ham", A_HAM)
    mails = [sent_by("ann@friend.example"), sent_by("news@club.example", A_HAM)]
    before, classifier = model.read_bytes(), spamnb.load()
    cli("allow", "ann@friend.example")
    cli("block", "club.example")
    assert model.read_bytes() == before
    results = cli("classify", "--json", folder_of(tmp_path / "new", mails * 40)).json_lines()
    assert [result["verdict"] for result in results] == ["ham", "spam"] * 40
    for raw, verdict, name in zip(mails, ("ham", "spam"), ("allow", "block"), strict=True):
        filtered = process("filter", stdin=raw).stdout
        header = f"X-Spamnb: {verdict}; probability=[.0-9]+; reason={name}ed; list={name}\n"
        assert re.match(header.encode(), filtered)
        assert pickle.loads(pickle.dumps(classifier)).filter(raw) == filtered
        assert classifier.explain(raw).result.verdict == verdict
        assert cli("classify", "--exit-code", stdin=raw).status == (verdict == "ham")
        explained = cli("explain", stdin=raw).out
        assert explained.startswith(verdict)
        assert f"is on the {name} list" in explained


def test_the_lists_belong_to_the_path_and_outlast_the_model(cli, model, tmp_path):
    cli("allow", "ann@friend.example")
    raw = sent_by("ann@friend.example")
    for command in (["train", HAM, SPAM], ["restore"]):
        assert cli(*command).status == 0
        assert spamnb.load().classify(raw).verdict == "ham"
    classifier = spamnb.train(HAM, SPAM)
    for path, verdict in ((tmp_path / "other.npz", "spam"), (model, "ham")):
        classifier.save(path)
        assert classifier.classify(raw).verdict == verdict


def test_whoever_may_read_the_model_may_read_its_lists(cli, model, tmp_path):
    cli("allow", "x.example", "-m", tmp_path / "new" / "model.npz")
    assert stat.S_IMODE((tmp_path / "new" / "model.npz.ledger").stat().st_mode) == 0o600
    model.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(model, 1234, 1234)
    cli("allow", "x.example")
    ours, models = os.stat(f"{model}.ledger"), model.stat()
    assert (ours.st_mode, ours.st_uid, ours.st_gid) == (
        models.st_mode,
        models.st_uid,
        models.st_gid,
    )


def test_damaged_lists_junk_no_mail(cli, model):
    cli("allow", "ann@friend.example")
    os.truncate(f"{model}.ledger", 9)
    done = process("filter", stdin=(raw := sent_by("ann@friend.example")))
    header, _, rest = done.stdout.partition(b"\n")
    assert (done.returncode, rest, b"is damaged" in done.stderr) == (0, raw, True)
    assert re.fullmatch(rb"X-Spamnb: unsure; \S+; doubtful=yes; reason=ledger_damaged", header)
    cli("allow", "x.example").assert_refused(".ledger is damaged")


def test_changes_at_the_same_time_are_all_kept(cli):
    domains = [f"{number}.example" for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert not any(done.returncode for done in pool.map(process, ["block"] * 4, domains))
    assert cli("block").out.split() == domains


@pytest.mark.parametrize("options", [["--spam-flag"], ["--spam-flag", "--ham-cutoff=0.4"]])
def test_the_spam_flag_is_ours_alone(options, model):
    theirs = b"x-spam-flag : YES\nX-Spam-Flag: NO\n"
    spam, ham = A_SPAM.read_bytes(), A_HAM.read_bytes()
    flagged = spamnb.load().filter(spam).replace(b"\n", b"\nX-Spam-Flag: YES\n", 1)
    assert process("filter", *options, stdin=theirs + spam).stdout == flagged
    assert process("filter", *options, stdin=theirs + ham).stdout == spamnb.load().filter(ham)
    assert theirs in process("filter", stdin=theirs + ham).stdout


BOTH = "ann@friend.example\nbo@work.example\n"
FILES = {
    "folded.vcf": "BEGIN:VCARD\r\nitem1.EMAIL;type=INTERNET;type=pref:ann@fri\r\n end.example\r\n"
    "NOTE:ask x@other.example\r\nURL:other.example\r\nEMAIL:\r\nEND:VCARD\r\n"
    'BEGIN:VCARD\r\nemail;LABEL="a:b":mailto:Bo@work.example\r\nEMAIL:@x.example\r\nEND:VCARD\r\n',
    "phone.vcf": "BEGIN:VCARD\nEMAIL;ENCODING=QUOTED-PRINTABLE:ann=40friend=\n.example\n"
    "EMAIL;PREF;HOME:bo@work.example\nEND:VCARD\n",
    "google.csv": "First Name,Notes,E-mail 1 - Label,E-mail 1 - Value,Website 1 - Value\n"
    'Al,by mail,,,\nAnn,"x@other.example\nsaid so",* Home,'
    "ann@friend.example ::: bo@work.example,other.example\n",
    "outlook.csv": '\ufeff"Vorname";"E-Mail-Adresse";"E-Mail: Angezeigter Name";"E-Mail 2: Adresse"'
    '\n"Ann";"ann@friend.example";"Ann (x@old.example)";""\n"Bo";"/o=Firm";"";"bo@work.example"\n',
    "no headings.csv": "Ann.Poe,ann@friend.example\nBo,bo@work.example\n",
    "friends": "# friends, by mail\n\nAnn <ann@friend.example>\nbo@work.example  # the boss\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_addresses_and_nothing_else(name, encoding, cli, tmp_path):
    text = FILES[name] if encoding == "utf-8" else FILES[name].lstrip("\ufeff")
    (path := tmp_path / name).write_bytes(text.encode(encoding))
    status, out, err = cli("allow", path)
    assert (status, err, cli("allow").out) == (0, "", BOTH)
    assert out.startswith("mail from ann@friend.example is on the allow list\n")
    cli("allow", "--remove", path)
    assert cli("allow").out == ""


def test_a_file_that_is_missing_or_no_list_changes_nothing(cli, tmp_path):
    cli("allow", "good.example", "contacts.vcf").assert_refused("no file contacts.vcf")
    cli("allow", A_SPAM).assert_refused("it is mail")
    (path := tmp_path / "list").write_text("\n")
    cli("allow", path).assert_refused("holds no address")
    path.write_text("good.example\nand some prose\n")
    cli("allow", path).assert_refused("domain")
    assert cli("allow").out == ""


def test_a_bad_address_in_an_address_book_is_named_and_skipped(cli, tmp_path):
    (path := tmp_path / "a.csv").write_text("Name,Email\nAl,al@@x\nAnn,ann@friend.example\n")
    assert "'al@@x' is no address" in cli("allow", path).err
    assert cli("allow").out == "ann@friend.example\n"


def test_an_alias_is_blocked_and_the_printed_list_can_be_read_back(cli, model, tmp_path):
    assert cli("block", "--to", "a@x.example").out == "mail to a@x.example is on the block list\n"
    assert cli("block", "mail.example").out.startswith("mail from mail.example and its subdomains")
    assert list_of(model, b"X-Original-To: a@x.example\n" + A_HAM.read_bytes()) == "block"
    assert list_of(model, sent_by("a@x.example")) is None
    (path := tmp_path / "list").write_text(listed := cli("block").out)
    cli("allow", path)
    assert cli("allow").out == listed == "mail.example\n--to a@x.example\n"


def test_explain_says_that_an_entry_was_set_aside(cli, model):
    cli("allow", "ann@friend.example")
    raw = sent_by("ann@friend.example", above=FORGED.replace("fail", "none"))
    verdict, reason, *_ = cli("explain", stdin=raw).out.splitlines()
    assert reason == "reason: its sender is allowed, but was not proven"
    assert verdict.endswith("; the sender is unproven")
    said = cli("explain", "--json", stdin=raw).json()
    assert (said["verdict"], said["doubtful"], said["proof"]) == ("unsure", True, "unproven")
    assert said["reason"] in reason


def test_a_printed_list_can_be_read_back_even_if_it_is_empty(cli, tmp_path):
    cli("block", "*.xyz", "*.co.uk", "news@shop.example")
    cli("block", "--to", "old@example.org")
    for name in ("block", "allow"):
        (saved := tmp_path / f"{name}.txt").write_text(printed := cli(name).out)
        other = "-m", tmp_path / "other.npz"
        assert (cli(name, saved, *other).status, cli(name, *other).out) == (0, printed)
