from itertools import combinations

import pytest

import spamnb
from tests.support import A_HAM, A_SPAM, HAM, SPAM, UNSURE, folder_of, process

SPAMMY_WORDS = "free offer claim prize click account win money urgent verify bonus".split()


def test_the_table_shows_the_trade_and_marks_the_present_choice(cli, model):
    before, ran = model.read_bytes(), cli("tune")
    assert "\n*  0.2     0.98  " in ran.out
    assert "too little mail to know" in ran.err
    choices = cli("tune", "--json").json()["choices"]
    for name, falls in (("lose", False), ("spam_missed", True), ("ham_lost", False)):
        values = [choice[name] for choice in choices]
        assert values == sorted(values, reverse=falls)
    assert model.read_bytes() == before


@pytest.mark.parametrize(("cutoff", "rates"), [(0, [100, 0, 0]), (1, [0, 100, 50])])
def test_a_fixed_cutoff_gets_a_row_of_its_own(cutoff, rates, cli, model):
    choices = cli("tune", "--spam-cutoff", cutoff, "--json").json()["choices"]
    (present,) = [choice for choice in choices if choice["present"]]
    assert [present[name] for name in ("ham_lost", "spam_missed", "unsure")] == rates


@pytest.mark.parametrize(
    ("options", "verdict"),
    [(["--spam-cutoff", 0.1], "spam"), (["--ham-cutoff", 0.97], "ham"), (["--lose", "9%"], "spam")],
)
def test_a_choice_lasts_and_reaches_every_command(options, verdict, cli, model):
    def verdicts():
        return {
            cli("classify", stdin=UNSURE).out.split()[0],
            cli("explain", stdin=UNSURE).out.split(":")[0],
            process("filter", stdin=UNSURE).stdout.decode().split()[1].rstrip(";"),
            spamnb.load().classify(UNSURE).verdict,
        }

    cli("tune", *options)
    assert verdicts() == {verdict}
    cli("learn", "--spam", A_SPAM)
    cli("train", HAM, SPAM)
    assert verdicts() == {verdict}
    flags = "--spam-cutoff", 0.99, "--ham-cutoff", 0.01
    assert cli("classify", *flags, stdin=UNSURE).out.startswith("unsure")
    assert b"unsure" in process("filter", *flags, stdin=UNSURE).stdout
    cli("tune", "--default")
    assert verdicts() == {"unsure"}


def test_a_tolerance_follows_the_mail(cli, model):
    before = cli("tune", "--lose", 5, "--json").json()
    new = [("\n" + " ".join(words)).encode() for words in combinations(SPAMMY_WORDS, 2)]
    cli("learn", "--ham", folder_of(model.with_name("new"), new))
    after = cli("info", "--json").json()["tuning"]
    assert after["lose"] == before["lose"] == 5
    assert after["spam_cutoff"] != before["spam_cutoff"]
    assert cli("tune", "--spam-cutoff", 0.9, "--json").json()["lose"] is None


def test_other_kinds_take_fixed_cutoffs(cli, model):
    cli("tune", "--lose", 1)
    cli("train", HAM, SPAM, "--kind", "multinomial")
    assert cli("tune", "--json").json()["spam_cutoff"] == 0.5
    cli("tune", "--lose", 1).assert_refused("multinomial", "--spam-cutoff")
    cli("tune", "--spam-cutoff", 1, "--ham-cutoff", 0)
    assert cli("classify", A_HAM).out.startswith("unsure")


@pytest.mark.parametrize(
    "options",
    [
        "--lose 0", "--lose nan", "--lose some", "--lose 99", "--spam-cutoff 98",
        "--ham-cutoff nan", "--spam-cutoff 0.5 --ham-cutoff 0.6", "--lose 1 --spam-cutoff 0.9",
    ],
)  # fmt: skip
def test_a_bad_choice_changes_nothing(options, cli, model):
    before = model.read_bytes()
    cli("tune", *options.split()).assert_refused()
    assert model.read_bytes() == before
