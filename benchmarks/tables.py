"""The SMS Spam Collection: our kinds beside scikit-learn's."""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import accuracy_score, precision_recall_fscore_support, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.common import print_table, tokenized
from spamnb.corpus.batch import Needs
from spamnb.evaluation.protocols import Bench
from spamnb.kinds import KINDS, Multinomial
from spamnb.model.settings import Settings, check_class_name
from spamnb.score.verdict import SPAM, Cutoffs
from spamnb.stores.reader import Mail
from spamnb.stores.tables.table import Choices, read_table


def text_of(mail: Mail) -> str:
    return mail.raw.decode(errors="replace").strip()


def figures(name: str, is_spam: Any, called_spam: Any, log_odds: Any) -> list[str]:
    precision, recall, f1, _ = precision_recall_fscore_support(
        is_spam, called_spam, average="binary"
    )
    shares = accuracy_score(is_spam, called_spam), precision, recall, f1
    ranking_error = 1 - roc_auc_score(is_spam, log_odds)
    return [name, *(f"{100 * share:.2f}" for share in (*shares, ranking_error))]


def accuracy(mails: list[Mail]) -> Iterator[list[str]]:
    """On `evaluate`'s folds, in which a text that comes twice is there once."""
    corpus = tokenized(mails, Needs(traits=True, history=True))
    bench, by_source = Bench(corpus, Cutoffs()), {mail.source: mail for mail in mails}
    texts, is_spam = [text_of(by_source[one]) for one in corpus.sources], corpus.labels == 1
    for name, kind in (("`MultinomialNB`", MultinomialNB()), ("our `Multinomial`", Multinomial())):
        pipeline, folds = make_pipeline(CountVectorizer(), kind), PredefinedSplit(bench.fold)
        logs = cross_val_predict(pipeline, texts, is_spam, cv=folds, method="predict_log_proba")
        log_odds = logs[:, 1] - logs[:, 0]
        yield figures(f"`CountVectorizer`, {name}", is_spam, log_odds > 0, log_odds)
    plain = Bench(tokenized(mails, Needs(words_only=True, history=True)), Cutoffs())
    runs = [(kind, bench, Settings(kind)) for kind in KINDS]
    for kind in ("multinomial", "bernoulli"):
        runs.append((f"{kind} --words-only", plain, Settings(kind, words_only=True)))
    for name, own, settings in runs:
        trial = own.trial(settings, "folds")
        called_spam = np.array([result.verdict == SPAM for result in trial.results])
        yield figures(f"`{name}`", trial.is_spam, called_spam, trial.log_odds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sms", metavar="FILE", help="the collection; see docs/tutorial.md")
    path = parser.parse_args().sms
    if not path:
        print(
            "The SMS Spam Collection is left out; give it as --sms FILE, or `make bench SMS=FILE`"
        )
        return
    mails = list(read_table(path, Choices(), lambda _: None, Counter(), check_class_name))
    heading = ["Model", "Accuracy %", "Precision %", "Recall %", "F1 %", "(1−AUC) %"]
    print_table("The SMS Spam Collection, five folds", heading, accuracy(mails))


if __name__ == "__main__":
    main()
