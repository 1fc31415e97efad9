import re
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

import spamnb
from spamnb.corpus.batch import Needs
from spamnb.corpus.corpus import Corpus
from spamnb.evaluation import metrics
from spamnb.evaluation.protocols import Bench
from spamnb.kinds import KINDS
from spamnb.mail.dates import arrival
from spamnb.mail.message import ParsedMessage
from spamnb.model.fitting import fit
from spamnb.model.settings import Settings
from spamnb.score.verdict import Cutoffs
from spamnb.stores.reader import Mail, Reader
from tests.support import A_HAM, A_SPAM, DATA, HAM, ROOT, SPAM, folder_of, mail, read_all

MAILS = list(Reader().read_labelled({"ham": [str(HAM)], "spam": [str(SPAM)]}))


def corpus_of(mails):
    return Corpus.read(mails, ["ham", "spam"], Needs(traits=True, history=True))


def test_metrics_against_scikit_learn():
    random = np.random.default_rng(0)
    is_spam = random.random(3000) < 0.3
    scores = (random.normal(size=3000) + 3 * is_spam).round(1)
    assert metrics.ranking_error(scores, is_spam)[0] == pytest.approx(
        1 - roc_auc_score(is_spam, scores)
    )
    lost, caught, _ = roc_curve(is_spam, scores, drop_intermediate=False)
    for rate in (0.001, 0.01):
        assert metrics.missed_at(scores, is_spam, rate) == pytest.approx(
            1 - caught[lost <= rate].max()
        )


def test_the_interval_covers_the_truth_about_95_times_in_100():
    random, is_spam = np.random.default_rng(0), np.arange(400) < 150
    truth = 0.0786496  # the chance that a normal of variance 2 exceeds 2
    found = [
        metrics.ranking_error(random.normal(size=400) + 2 * is_spam, is_spam) for _ in range(1000)
    ]
    assert 930 <= sum(low <= truth <= high for _, low, high in found) <= 970


def test_calibration_error_worked_example():
    # Four at 0.75 of which half are spam, and one at 0.05 that is not.
    scores, is_spam = np.log([3, 3, 3, 3, 1 / 19]), np.array([1, 1, 0, 0, 0], bool)
    assert metrics.calibration_error(scores, is_spam) == pytest.approx(0.8 * 0.25 + 0.2 * 0.05)


@pytest.mark.parametrize(
    "settings", [Settings(), Settings("bernoulli", max_features=40), Settings("mixed")]
)
def test_nothing_of_a_test_fold_reaches_its_model(settings):
    bench = Bench(corpus_of(MAILS), Cutoffs())
    alone = fit(corpus_of([MAILS[row] for row in np.flatnonzero(bench.fold != 0)]), settings)
    expected = [
        alone.classify(MAILS[row].raw, Cutoffs()).log_odds
        for row in np.flatnonzero(bench.fold == 0)
    ]
    assert bench.trial(settings, "folds").log_odds[bench.fold == 0] == pytest.approx(expected)


def test_copies_of_a_body_stay_in_one_fold():
    copies = [Mail("", mail("one campaign", headers=f"Subject: {n}\n"), "spam") for n in range(9)]
    assert len(set(Bench(corpus_of(MAILS + copies), Cutoffs()).fold[60:])) == 1


def test_strangers_never_trains_on_the_domain_that_it_tests():
    def letter(domain, number):
        raw = f"From: a@host{number}.shop{domain}.co.uk\n\nword{domain} text{domain}x{number}"
        return Mail("", raw.encode(), ("ham", "spam")[domain % 2])

    mails = [letter(domain, number) for domain in range(30) for number in range(4)]
    bench = Bench(corpus_of(mails), Cutoffs())
    assert [len(set(folds)) for folds in bench.sender_fold.reshape(30, 4)] == [1] * 30
    assert len(set(bench.sender_fold)) == 5
    # Only the domain tells the classes apart, so folds are perfect and strangers are a guess.
    folds, strangers = bench.run([Settings("bernoulli")], ["folds", "strangers"])
    assert roc_auc_score(folds.is_spam, folds.log_odds) > 0.99
    assert roc_auc_score(strangers.is_spam, strangers.log_odds) < 0.6


@pytest.mark.parametrize("sender", [b"", b"From: a@example.org\n"])
def test_strangers_needs_senders_of_several_domains(sender, cli, tmp_path):
    folders = [
        folder_of(
            tmp_path / name, [sender + f"Subject: a\n\n{name} {n}".encode() for n in range(9)]
        )
        for name in ("ham", "spam")
    ]
    cli("evaluate", *folders, "--protocol=strangers").assert_refused("From fields")
    results = cli("evaluate", *folders, "--json").json()["results"]
    assert [result["protocol"] for result in results] == ["folds"]


def test_undated_texts_are_put_in_an_order_only_on_request(cli):
    table = "--table", ROOT / "corpora" / "texts.csv", "--kind=bernoulli", "--json"
    usual, asked = cli("evaluate", *table), cli("evaluate", *table, "--protocol=later")
    assert [result["protocol"] for result in usual.json()["results"]] == ["folds"]
    assert [result["tested"] for result in asked.json()["results"]] == [80]
    assert ("no date" in usual.err, "no date" in asked.err) == (False, True)


def test_strangers_alone_has_a_conclusion(cli):
    assert (
        "On mail from new senders, expect" in cli("evaluate", HAM, SPAM, "--protocol=strangers").out
    )


def test_later_tests_the_later_half_of_each_class():
    tested = Bench(corpus_of(MAILS), Cutoffs()).trial(Settings(), "later").rows
    by_date = sorted(
        range(60), key=lambda row: (MAILS[row].label, arrival(ParsedMessage(MAILS[row].raw).header))
    )
    assert set(tested) == set(by_date[15:30] + by_date[45:])


def test_arrival_is_the_last_servers_time():
    dated = "Date: Thu, 1 Jan 1970 00:00:05 +0000\n"
    received = "Received: by mx;\n Thu, 1 Jan 1970 01:00:09 +0100\n"
    assert [
        arrival(ParsedMessage(mail("", headers=h)).header) for h in (dated, received + dated)
    ] == [5, 9]


def test_online_is_scoring_then_learning():
    bench = Bench(corpus_of(MAILS), Cutoffs())
    expected = {row: spamnb.learn(MAILS[row].raw, MAILS[row].label).before for row in bench.arrival}
    found = bench.trial(Settings(), "online").log_odds
    assert found == pytest.approx([expected[row].log_odds for row in range(60)], abs=1e-5)


@pytest.mark.parametrize("kind", ["bernoulli", "multinomial"])
def test_online_textbook_kinds_know_only_the_vocabulary_so_far(kind):
    bench = Bench(corpus_of(MAILS), Cutoffs())
    earlier, row = bench.arrival[:40], bench.arrival[40]
    expected = fit(corpus_of([MAILS[r] for r in earlier]), Settings(kind)).classify(
        MAILS[row].raw, Cutoffs()
    )
    assert bench.trial(Settings(kind), "online").log_odds[row] == pytest.approx(expected.log_odds)


def test_every_kind_is_evaluated_with_an_extra_class(cli, tmp_path):
    kinds = [f"--kind={kind}" for kind in KINDS]
    found = cli(
        "evaluate", HAM, SPAM, f"--class=forms={DATA / 'mail-forms'}", *kinds, "--json"
    ).json()
    assert len(found["results"]) == 4 * len(KINDS)
    for result in found["results"][: len(KINDS)]:
        assert {label: sum(row.values()) for label, row in result["confusion"].items()} == found[
            "messages"
        ]
        assert result["spam_missed"] == pytest.approx(
            100 - result["confusion"]["spam"]["spam"] / 0.3
        )
    assert not (tmp_path / "model.npz").exists()


def test_alphas_are_compared(cli):
    out = cli("evaluate", HAM, SPAM, "--protocol=folds", "--alpha=0.5", "--alpha=2").out
    assert re.findall(r"(?m)^folds +calibrated alpha=(\S+)", out) == ["0.5", "2"] * 2


def test_tiny_corpora(cli, tmp_path):
    cli("evaluate", A_HAM, A_SPAM).assert_refused("too little")
    two = [folder_of(tmp_path / f.name, read_all(f)[:2]) for f in (HAM, SPAM)]
    kinds = [f"--kind={kind}" for kind in KINDS]
    assert cli("evaluate", *two, *kinds, "--json", "--report", tmp_path / "r.html").json()[
        "results"
    ]


def test_the_report_escapes_mail_and_loads_nothing(cli, tmp_path):
    spam = folder_of(tmp_path / "spam", read_all(SPAM))
    (spam / '<iframe src="x">.eml').write_bytes(b"Subject: x-<script>\n" + A_HAM.read_bytes())
    assert cli("evaluate", HAM, spam, "--report", tmp_path / "report.html").status == 0
    page, tags = (tmp_path / "report.html").read_text("utf-8"), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert "x-&lt;script&gt;" in page
    assert "&lt;iframe" in page
    assert not {tag for tag, _ in tags} & {"script", "iframe", "link", "a"}
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == 7
    assert all(source.startswith("data:image/png") for source in sources)
